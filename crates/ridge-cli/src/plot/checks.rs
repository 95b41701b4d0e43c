//! The plots of held-out rows. Those of numbers are empty for a classifier, and the other way round.

use ridge::Mat;
use ridge::input::class_of;
use ridge::stats::Roc;
use ridge_core::fences;
use ridge_model::{HeldOut, Job};

use super::charts::{BLUE, COLOURS, GREY, MOST_DOTS, MOST_TARGETS, fitted_names, series};
use super::{Chart, Mark, Series};
use crate::text::counted;

const ROC_POINTS: usize = 400;
/// A calibration plot has up to so many groups, each of at least so many rows.
const GROUPS: (usize, usize) = (20, 30);

/// A target's number, its name on the fitted scale, some (predicted, observed) pairs with both
/// extreme residuals among them, and what to call those.
type Dots = (usize, String, Vec<(f64, f64)>, String);
/// A row's probability of a class, whether it is in that class, and its weight.
type Row = (f64, bool, f64);

fn dots(job: &Job<'_>, held_out: &HeldOut) -> Vec<Dots> {
    let Some(rows) = held_out.sample.as_ref().filter(|_| job.encoding().classes().is_none()) else {
        return Vec::new();
    };
    let one = |(t, name): (usize, String)| {
        let mut pairs =
            Vec::from_iter(rows.predicted.column(t).into_iter().zip(rows.observed.column(t)));
        let all = pairs.len();
        // A wild prediction would squeeze all the others into a corner.
        let mut observed = rows.observed.column(t);
        observed.sort_unstable_by(f64::total_cmp);
        let [low, high] = fences(&observed);
        pairs.retain(|pair| (low.min(observed[0])..=high.max(observed[all - 1])).contains(&pair.0));
        pairs.sort_by(|a, b| (a.1 - a.0).total_cmp(&(b.1 - b.0)));
        let count = pairs.len().min(MOST_DOTS);
        let spaced = (0..count).map(|k| pairs[k * (pairs.len() - 1) / (count - 1).max(1)]);
        let label = match all - pairs.len() {
            0 if count < held_out.scores.rows => "a sample of held-out rows".into(),
            0 => "held-out rows".into(),
            wild => format!("{} off the chart", counted(wild, "row")),
        };
        (t, name, spaced.collect(), label)
    };
    fitted_names(job).map(one).collect()
}

fn ends(dots: &[(f64, f64)]) -> [f64; 2] {
    [f64::min, f64::max].map(|pick| dots.iter().map(|dot| dot.0).fold(f64::NAN, pick))
}

/// Residuals against predictions.
pub fn residuals(job: &Job<'_>, held_out: &HeldOut) -> Vec<Chart> {
    let chart = |(_, name, pairs, label): Dots| Chart {
        title: format!("Residuals of {name}"),
        x_label: format!("predicted {name}"),
        y_label: "observed − predicted".into(),
        series: vec![
            series(&label, Mark::Dots, BLUE, pairs.iter().map(|&(fit, y)| (fit, y - fit))),
            series("", Mark::Dashes, GREY, ends(&pairs).map(|fit| (fit, 0.0))),
        ],
        ..Chart::default()
    };
    dots(job, held_out).into_iter().map(chart).collect()
}

/// Observed values against predictions, in the target's own units.
pub fn observed(job: &Job<'_>, held_out: &HeldOut) -> Vec<Chart> {
    let (is_logged, in_units) =
        (job.encoding().log_target(), |(x, y)| (job.in_units(x), job.in_units(y)));
    let chart = |(t, _, pairs, label): Dots| Chart {
        title: format!("Observed against predicted {}", job.encoding().targets()[t]),
        x_label: "predicted".into(),
        y_label: "observed".into(),
        log_x: is_logged,
        log_y: is_logged,
        series: vec![
            series(&label, Mark::Dots, BLUE, pairs.iter().copied().map(in_units)),
            series("", Mark::Dashes, GREY, ends(&pairs).map(|fit| in_units((fit, fit)))),
        ],
        ..Chart::default()
    };
    dots(job, held_out).into_iter().map(chart).collect()
}

/// For each class that is drawn: its name, and all the rows.
fn by_class<'a>(job: &'a Job<'_>, held_out: &HeldOut) -> Vec<(&'a str, Vec<Row>)> {
    let (Some(names), Some(rows)) = (job.encoding().classes(), &held_out.sample) else {
        return Vec::new();
    };
    let all: Mat = held_out.decision.apply(&rows.predicted).probabilities.unwrap_or_default();
    let one = |class: usize| {
        let row =
            |i: usize| (all[(i, class)], class_of(rows.observed.row(i)) == class, rows.weights[i]);
        (&*names[class], (0..all.rows()).map(row).collect())
    };
    (usize::from(names.len() == 2)..names.len()).take(MOST_TARGETS).map(one).collect()
}

/// Curves in the unit square, over its diagonal up to `end`.
fn over_diagonal(chart: Chart, curves: Vec<Series>, end: f64) -> Vec<Chart> {
    let diagonal = series("", Mark::Dashes, GREY, [(0.0, 0.0), (end, end)]);
    let chart = (!curves.is_empty())
        .then(|| Chart { series: [diagonal].into_iter().chain(curves).collect(), ..chart });
    chart.into_iter().collect()
}

/// The ROC curve of each class against the rest.
pub fn roc(job: &Job<'_>, held_out: &HeldOut) -> Vec<Chart> {
    let curve = |((name, rows), colour): ((&str, Vec<_>), _)| {
        let roc = Roc::new(rows)?;
        let points = roc.points.iter().copied().step_by(roc.points.len().div_ceil(ROC_POINTS));
        Some(series(
            &format!("{name}: AUC {:.3}", roc.area()),
            Mark::Line,
            colour,
            points.chain([(1.0, 1.0)]),
        ))
    };
    let chart = Chart {
        title: format!("ROC curve for {}", job.encoding().targets()[0]),
        x_label: "share of other rows flagged".into(),
        y_label: "share of the class found".into(),
        ..Chart::default()
    };
    over_diagonal(
        chart,
        by_class(job, held_out).into_iter().zip(COLOURS).filter_map(curve).collect(),
        1.0,
    )
}

/// The share of rows in each class, against their mean probability, in groups of like probability.
pub fn calibration(job: &Job<'_>, held_out: &HeldOut) -> Vec<Chart> {
    let (mut curves, mut end) = (Vec::new(), 0.0_f64);
    for ((name, mut rows), colour) in by_class(job, held_out).into_iter().zip(COLOURS) {
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut rest, mut points) = (&rows[..], Vec::new());
        while let Some(first) = rest.first() {
            let alike = rest.partition_point(|row| row.0 < first.0 + (GROUPS.0 as f64).recip());
            let (count, group) = (alike.max(GROUPS.1).max(rows.len() / (5 * GROUPS.0)), rest);
            let group = &group[..if count + GROUPS.1 > rest.len() { rest.len() } else { count }];
            let weight: f64 = group.iter().map(|row| row.2).sum();
            let mean =
                |of: fn(&Row) -> f64| group.iter().map(|row| of(row) * row.2).sum::<f64>() / weight;
            points.push((mean(|row| row.0), mean(|row| f64::from(row.1))));
            rest = &rest[group.len()..];
        }
        end = points.iter().fold(end, |end, point| end.max(point.0).max(point.1));
        curves.extend([
            series(name, Mark::Line, colour, points.clone()),
            series("", Mark::Dots, colour, points),
        ]);
    }
    let chart = Chart {
        title: format!("Calibration for {}", job.encoding().targets()[0]),
        x_label: "predicted probability".into(),
        y_label: "observed share".into(),
        ..Chart::default()
    };
    over_diagonal(chart, curves, end)
}
