//! What the report says, from what a client asks first to what only an analyst does.

use std::time::SystemTime;

use anyhow::Result;
use chrono::{DateTime, Utc};
use maud::html;
use ridge_model::{Fit, Job};

use super::{Fitted, plots};
use crate::args::PlotKind::{self, *};
use crate::console::Console;
use crate::failure;
use crate::text::counted;
use crate::view::document::Document;
use crate::view::report::{self, Figures};
use crate::view::summary::{self, Limits};
use crate::view::{importance, scores};

/// Under bounds the learning curve solves for every α in every fold, which only narrow data allows.
const BOUNDED_FEATURES: usize = 50;
const LISTED_FILES: usize = 10;

pub fn html(Fitted { args, fit, statistics }: &Fitted<'_>, console: &Console) -> Result<String> {
    let (Fit { job, summary, .. }, file) = (fit, fit.model_file()?);
    let (encoding, limits) =
        (job.encoding(), if args.listing.all { Limits::ALL } else { Limits::REPORT });
    let notes = [steps(job), console.notices()].concat();
    let figures = |kinds: &[PlotKind]| {
        report::figures(&Vec::from_iter(kinds.iter().filter_map(|&kind| drawn(fit, kind, console))))
    };
    let [mut held_out, mut worst, mut details] = <[Document; 3]>::default();
    summary::held_out(&mut held_out, summary, limits);
    summary.held_out.iter().for_each(|scores| scores::worst(&mut worst, scores, limits));
    summary::penalty(&mut details, summary, limits);
    summary::training(&mut details, summary, encoding, limits);
    summary::coefficients(&mut details, summary, encoding, limits);
    summary::statistics(&mut details, statistics, limits);
    let explanation = file.explanation();
    let importance =
        importance::html(&file, &explanation, &explanation.importance(job.rows())?, limits);
    let sections = [
        (
            "How well it predicts",
            html! { (held_out.html()) (figures(&[Observed, Residuals, Roc, Calibration])?) (worst.html()) },
        ),
        (
            "What drives the predictions",
            html! { (importance) (figures(&[Curves, Ordered, PlotKind::Fit])?) },
        ),
        ("What was done to the data", report::notes(&notes)),
        ("How it was fitted", html! { (details.html()) (figures(&[Validation, Learning, Path])?) }),
    ];
    let mut files = Vec::from_iter(args.table.data.iter().map(|path| path.display().to_string()));
    if files.len() > LISTED_FILES {
        files[LISTED_FILES - 1] = format!("and {} more", files.len() - LISTED_FILES + 1);
        files.truncate(LISTED_FILES);
    }
    let date = DateTime::<Utc>::from(SystemTime::now()).format("%Y-%m-%d %H:%M UTC").to_string();
    let origin = [("Data", files.join(", ")), ("Date", date), ("Command", command()?)];
    let foot = format!("Made by ridge {}. {}", env!("CARGO_PKG_VERSION"), summary::engine(summary));
    Ok(report::page(&summary::title(summary, encoding), &origin, &sections, &foot))
}

/// As it can be typed again.
fn command() -> Result<String> {
    let words =
        Vec::from_iter(std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()));
    Ok(shlex::try_join(["ridge"].into_iter().chain(words.iter().map(String::as_str)))?)
}

/// What the options did to the data. The notices have what was decided without them.
fn steps(job: &Job<'_>) -> Vec<String> {
    let (table, encoding) = (&job.options.table, job.encoding());
    let (rows, columns) =
        (counted(job.rows().rows(), "row"), counted(encoding.columns().count(), "column"));
    let named = |what: &str, names: &[String]| {
        (!names.is_empty()).then(|| format!("{what}: {}", names.join(", ")))
    };
    let steps = [
        Some(format!("used {rows} and {columns}, as {}", counted(encoding.features(), "feature"))),
        named("left out, as asked", &table.drop),
        named("took as categories", &table.categorical),
        named("took as dates", &table.dates),
        named("took as missing", &table.format.na),
        named("weighted the rows by", table.weights.as_slice()),
        named("held rows out together by", table.groups.as_slice()),
        named(
            "fitted the logarithm of",
            if encoding.log_target() { encoding.targets() } else { &[] },
        ),
        (encoding.degree() > 1)
            .then(|| format!("added the powers of numbers, up to {}", encoding.degree())),
        job.options.balanced.then(|| "gave every class the same total weight".into()),
        job.standardized.then(|| "standardised the features, for the penalty only".into()),
    ];
    steps.into_iter().flatten().collect()
}

/// `None` if the charts would cost too much, or fail.
fn drawn(fit: &Fit<'_>, kind: PlotKind, console: &Console) -> Option<Figures> {
    let (job, encoding) = (fit.job, fit.job.encoding());
    // Without a spectrum each of the learning curve's hundred fits is an iterative solve.
    let affords_learning = match job.options.is_bounded() {
        true => job.options.penalty.is_some() || encoding.features() <= BOUNDED_FEATURES,
        false => fit.summary.targets[0].df.is_some() && !encoding.is_coded() && !fit.holds_rows(),
    };
    match (kind != Learning || affords_learning).then(|| plots::of_kind(fit, kind))? {
        Ok(charts) => Some(Figures { charts, caption: caption(fit, kind) }),
        Err(error) => {
            let cause = failure::reworded(error, job.table);
            console.notice(format!("the report leaves out a plot: {cause:#}"));
            None
        }
    }
}

fn caption(Fit { job, held_out, .. }: &Fit<'_>, kind: PlotKind) -> String {
    let caption = match kind {
        Curves => {
            "What a column adds to the fit, with the others held still. The band is two posterior standard deviations."
        }
        Ordered => {
            "The penalty holds neighbours together, so read the broad shape and not single values."
        }
        PlotKind::Fit if job.options.has_terms() => "The model's curve, through the data.",
        PlotKind::Fit => {
            "Where the curves part, the penalty has overruled what least squares read into the data."
        }
        Validation => {
            "The dashed line marks the choice. Where the curve is flat, the exact penalty matters little."
        }
        Observed => {
            "Each row is predicted by a fit that left it out. A perfect model would put them all on the line."
        }
        Residuals => {
            let is_straight = !job.options.has_terms() && job.encoding().degree() == 1;
            let bend = if is_straight { " A bend suggests --smooth." } else { "" };
            let rows = held_out.iter().flat_map(|own| &own.sample);
            let has_no_log = rows.flat_map(|rows| rows.observed.as_slice()).any(|&y| y <= 0.0);
            let fan = if job.encoding().log_target() || has_no_log {
                ""
            } else {
                " A widening fan suggests --log-target."
            };
            return format!(
                "The errors of held-out rows should lie level around the line.{bend}{fan}"
            );
        }
        Roc => {
            "Lowering the threshold finds more of a class, and flags more other rows. Guessing follows the diagonal."
        }
        Calibration => {
            "On the diagonal, a probability of 0.3 comes true three times in ten. Each dot is a group of held-out rows."
        }
        Path => {
            "Coefficients shrink as the penalty grows. Those that move early are the ones that the data settles least."
        }
        Learning => {
            "A gap between held-out and training error that is still closing means that more rows would help."
        }
    };
    caption.into()
}
