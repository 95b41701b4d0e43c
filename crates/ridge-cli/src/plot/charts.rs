//! The plots of a model. Those that return several charts have one for each of the first targets.

use anyhow::Result;
use plotters::style::RGBColor;
use ridge::input::Features;
use ridge::stats::{Curve, LearningCurve, Selection};
use ridge::{Analysis, Dense, Grid, Model, Score};
use ridge_core::Reservoir;
use ridge_model::{Job, Path, score_name};

use super::{Chart, Mark, Series};
use crate::text::{criterion_name, rounded};

pub const MOST_TARGETS: usize = 6;
const MOST_SMOOTHS: usize = 60;
pub(super) const MOST_DOTS: usize = 3000;
/// Past this many curves the smallest are left out: they would only thicken the zero line.
const MOST_CURVES: usize = 500;
const CURVE_POINTS: usize = 300;

pub(super) const BLUE: RGBColor = RGBColor(0x00, 0x72, 0xb2);
const ORANGE: RGBColor = RGBColor(0xd5, 0x5e, 0x00);
pub(super) const GREY: RGBColor = RGBColor(0x6e, 0x77, 0x81);
const PALE: RGBColor = RGBColor(0xc4, 0xc9, 0xcf);
/// As many curves are named as there are colours, which are dark enough for text.
pub(super) const COLOURS: [RGBColor; 12] = [
    BLUE,
    ORANGE,
    RGBColor(0x00, 0x8a, 0x63),
    RGBColor(0xb5, 0x4f, 0x94),
    RGBColor(0xa6, 0x7c, 0x00),
    RGBColor(0x5e, 0x4f, 0xb8),
    RGBColor(0xc0, 0x20, 0x35),
    RGBColor(0x1b, 0x9a, 0xb5),
    RGBColor(0x7a, 0x4b, 0x2a),
    RGBColor(0x5f, 0x8a, 0x10),
    RGBColor(0x1c, 0x2f, 0x6b),
    RGBColor(0x44, 0x44, 0x44),
];

pub(super) fn series(
    name: &str,
    mark: Mark,
    colour: RGBColor,
    points: impl IntoIterator<Item = (f64, f64)>,
) -> Series {
    let name = (!name.is_empty()).then(|| name.into());
    Series { name, mark, colour, points: points.into_iter().collect() }
}

/// A curve in the order of x, whatever the order of its grid.
fn curve(xs: &[f64], ys: impl IntoIterator<Item = f64>) -> Vec<(f64, f64)> {
    let mut points: Vec<_> = xs.iter().copied().zip(ys).collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    points
}

/// The name of each target that is drawn, on the scale that was fitted.
pub(super) fn fitted_names(job: &Job<'_>) -> impl Iterator<Item = (usize, String)> {
    let prefix = if job.encoding().log_target() { "ln " } else { "" };
    let names = job.output_names().into_iter().take(MOST_TARGETS);
    names.map(move |name| format!("{prefix}{name}")).enumerate()
}

fn against_lambda(title: String, y_label: &str, chosen: Option<f64>) -> Chart {
    Chart {
        title,
        x_label: "λ = α/n".into(),
        y_label: y_label.into(),
        log_x: true,
        marker: chosen.map(|lambda| (lambda, format!("λ = {}", rounded(lambda, 3)))),
        ..Chart::default()
    }
}

/// Coefficients against λ. `scales` are the features' standard deviations.
pub fn path(job: &Job<'_>, path: &Path, scales: &[f64], chosen: Option<&Model>) -> Vec<Chart> {
    let standardized = job.standardized;
    let chart = |(t, name): (usize, String)| {
        let target = &path.targets[t];
        // The curves are ranked at the chosen penalty, and without one by their greatest size.
        let sized = |name, values: &[f64], scale: f64, at_choice: Option<f64>| {
            let greatest = || values.iter().fold(0.0, |most, value| value.abs().max(most));
            let size = scale * at_choice.map_or_else(greatest, f64::abs);
            (size, name, curve(&path.lambdas, values.iter().map(|value| value * scale)))
        };
        let mut curves =
            Vec::from_iter(target.coefficients.iter().enumerate().map(|(j, (name, values))| {
                let scale = if standardized { scales[j] } else { 1.0 };
                sized(&**name, values, scale, chosen.map(|model| model.coefficients[(t, j)]))
            }));
        if job.options.intercept == ridge::Intercept::Penalized {
            curves.push(sized(
                "(intercept)",
                &target.intercept,
                1.0,
                chosen.map(|model| model.intercepts[t]),
            ));
        }
        curves.sort_by(|a, b| b.0.total_cmp(&a.0));
        let title = match curves.len() {
            count if count <= COLOURS.len() => format!("Coefficients for {name}"),
            count => format!(
                "Coefficients for {name}: the {} largest of {count} are named",
                COLOURS.len()
            ),
        };
        let ranked = curves.into_iter().take(MOST_CURVES).enumerate().rev();
        let drawn = ranked.map(|(rank, (_, name, points))| match COLOURS.get(rank) {
            Some(&colour) => series(name, Mark::Line, colour, points),
            None => series("", Mark::Hairline, PALE, points),
        });
        let y_label = if standardized { "effect per standard deviation" } else { "coefficient" };
        let chosen = chosen.map(|model| model.lambdas()[t]);
        Chart {
            series: drawn.collect(),
            label_curves: true,
            ..against_lambda(title, y_label, chosen)
        }
    };
    fitted_names(job).map(chart).collect()
}

/// The score of each penalty, with the choice marked.
pub fn validation(job: &Job<'_>, model: &Model, selection: &Selection) -> Vec<Chart> {
    let lambdas: Vec<_> = selection.alphas.iter().map(|alpha| alpha / model.weight).collect();
    let y_label = match score_name(selection.criterion, selection.score) {
        "mse" => "held-out MSE",
        "mae" => "held-out MAE",
        "r2" => "held-out R²",
        other => other,
    };
    // Accuracy belongs to all the classes together.
    let together = selection.score == Score::Accuracy;
    let chart = |(t, name): (usize, String)| {
        let (scores, errors) = (selection.scores.row(t), selection.standard_errors.row(t));
        let edge = |side: f64| {
            curve(&lambdas, scores.iter().zip(errors).map(|(score, error)| score + side * error))
        };
        let outline = edge(1.0).into_iter().chain(edge(-1.0).into_iter().rev());
        let band = series("± one standard error", Mark::Band, BLUE, outline);
        let line = series(y_label, Mark::Line, BLUE, curve(&lambdas, scores.iter().copied()));
        let has_band = errors.iter().any(|error| error.is_finite());
        let name = if together { &job.encoding().targets()[0] } else { &name };
        let title =
            format!("Choosing the penalty for {name} by {}", criterion_name(selection.criterion));
        let finite = || scores.iter().copied().filter(|score| score.is_finite());
        let (least, most) = (finite().fold(f64::INFINITY, f64::min), finite().fold(0.0, f64::max));
        Chart {
            series: has_band.then_some(band).into_iter().chain([line]).collect(),
            log_y: y_label.starts_with("held-out M") && least > 0.0 && most > 10.0 * least,
            ..against_lambda(title, y_label, Some(model.lambdas()[t]))
        }
    };
    fitted_names(job).take(if together { 1 } else { MOST_TARGETS }).map(chart).collect()
}

/// The data with the ridge and least-squares curves. Empty unless there is one numeric column.
pub fn fit(job: &Job<'_>, analysis: &Analysis<'_>) -> Result<Vec<Chart>> {
    let encoding = job.encoding();
    let Some((xs, features)) = encoding.sweep(CURVE_POINTS) else { return Ok(Vec::new()) };
    let features = Dense::row_major(&features, xs.len(), encoding.features())?;
    let (ridge, least_squares) = match analysis.term_model() {
        Some(model) => (model.predict(&features)?, None),
        None => (
            analysis.model().predict(&features)?,
            Some(analysis.path(&Grid::alphas([0.0]))?.models()[0].predict(&features)?),
        ),
    };

    let mut dots = vec![Vec::new(); job.rows().targets().min(MOST_TARGETS)];
    let (mut rows, share) = (0.., MOST_DOTS as f64 / job.rows().rows() as f64);
    job.rows().replay(&mut |batch| {
        for (i, _) in
            (0..batch.x().rows()).zip(&mut rows).filter(|(_, row)| Reservoir::draws(*row, share))
        {
            let x = match batch.x() {
                Features::Dense(x) => x.get(i, 0),
                Features::Sparse(x) => x.entries(i).map(|(_, value)| value).sum(),
            };
            for (t, dots) in dots.iter_mut().enumerate() {
                dots.push((x, job.in_units(batch.y().get(i, t))));
            }
        }
        Ok(())
    })?;
    let column = encoding.columns().map(|(name, _)| name).next().unwrap_or_default();
    let chart = |(t, (dots, name)): (usize, (Vec<_>, String))| {
        let line =
            |fits: &ridge::Mat| curve(&xs, fits.column(t).into_iter().map(|y| job.in_units(y)));
        let label = match job.options.learns() {
            true => "ridge".into(),
            false => format!("ridge, λ = {}", rounded(analysis.model().lambdas()[t], 3)),
        };
        Chart {
            title: format!("{name} against {column}"),
            x_label: column.into(),
            y_label: name,
            series: vec![
                series(
                    if share < 1.0 { "a sample of the data" } else { "data" },
                    Mark::Dots,
                    GREY,
                    dots,
                ),
                series("least squares", Mark::Dashes, ORANGE, least_squares.iter().flat_map(line)),
                series(&label, Mark::Line, BLUE, line(&ridge)),
            ],
            ..Chart::default()
        }
    };
    Ok(dots.into_iter().zip(job.output_names()).enumerate().map(chart).collect())
}

/// The effect of each smooth column, with a band.
pub fn curves(job: &Job<'_>, analysis: &Analysis<'_>) -> Result<Vec<Chart>> {
    let (mut charts, columns) = (Vec::new(), job.encoding().feature_names());
    for (t, name) in fitted_names(job) {
        for Curve { feature, values, effects, deviations, df, .. } in analysis.curves(t)? {
            let edge = |side: f64| {
                curve(
                    &values,
                    effects.iter().zip(&deviations).map(|(effect, sd)| effect + side * sd),
                )
            };
            let outline = edge(2.0).into_iter().chain(edge(-2.0).into_iter().rev());
            let df = if df.is_finite() {
                format!(" ({df:.1} degrees of freedom)")
            } else {
                String::new()
            };
            charts.push(Chart {
                title: format!("Effect of {} on {name}{df}", columns[feature]),
                x_label: columns[feature].clone(),
                y_label: format!("added to {name}"),
                series: vec![
                    series(
                        "",
                        Mark::Dashes,
                        PALE,
                        [values[0], values[values.len() - 1]].map(|x| (x, 0.0)),
                    ),
                    series("± two standard deviations", Mark::Band, BLUE, outline),
                    series("effect", Mark::Line, BLUE, curve(&values, effects)),
                ],
                ..Chart::default()
            });
        }
    }
    charts.truncate(MOST_SMOOTHS);
    Ok(charts)
}

/// The coefficients of each `--ordered` run against their position.
pub fn ordered(job: &Job<'_>, model: &Model) -> Result<Vec<Chart>> {
    let (mut charts, columns) = (Vec::new(), job.encoding().feature_names());
    for (t, name) in fitted_names(job) {
        for list in &job.options.ordered {
            let run = job.encoding().select("--ordered", list, true)?;
            let (first, last) = (&columns[run[0]], &columns[run[run.len() - 1]]);
            let points = run
                .iter()
                .zip(1..)
                .map(|(&j, place)| (f64::from(place), model.coefficients[(t, j)]));
            charts.push(Chart {
                title: format!("Coefficients for {name}, from {first} to {last}"),
                x_label: "position".into(),
                y_label: "coefficient".into(),
                series: vec![
                    series("", Mark::Dashes, PALE, [(1.0, 0.0), (run.len() as f64, 0.0)]),
                    series("", Mark::Line, BLUE, points),
                ],
                ..Chart::default()
            });
        }
    }
    Ok(charts)
}

/// Training and held-out error against training size, for ridge and least squares.
pub fn learning(job: &Job<'_>, learning: &LearningCurve) -> Chart {
    let LearningCurve { rows, ridge, least_squares } = learning;
    let sizes: Vec<_> = rows.iter().map(|&rows| rows as f64).collect();
    let line = |name, mark, colour, errors: &[f64]| {
        series(name, mark, colour, curve(&sizes, errors.iter().copied()))
    };
    // On few rows least squares is off by many orders, and has next to no training error.
    let settled = ridge.test.last().copied().filter(|error| *error > 0.0);
    let visible = |errors: &[f64]| -> Vec<f64> {
        let floor = settled.map_or(0.0, |error| 1e-3 * error);
        errors.iter().map(|&error| if error < floor { f64::NAN } else { error }).collect()
    };
    let of = fitted_names(job).next().filter(|_| job.rows().targets() == 1);
    Chart {
        title: of.map_or("Learning curve".into(), |(_, name)| format!("Learning curve for {name}")),
        x_label: "training rows".into(),
        y_label: "mean squared error".into(),
        log_x: true,
        log_y: settled.is_some(),
        y_ceiling: settled.map(|_| 1e3 * ridge.test.iter().fold(0.0, |most, e| e.max(most))),
        series: vec![
            line("least squares, held out", Mark::Line, ORANGE, &least_squares.test),
            line("least squares, training", Mark::Dashes, ORANGE, &visible(&least_squares.train)),
            line("ridge, held out", Mark::Line, BLUE, &ridge.test),
            line("ridge, training", Mark::Dashes, BLUE, &visible(&ridge.train)),
        ],
        ..Chart::default()
    }
}
