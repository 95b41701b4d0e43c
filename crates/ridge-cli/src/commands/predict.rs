//! `ridge predict`

use std::io::{self, IsTerminal};

use anyhow::Result;
use ridge::Mat;
use ridge_model::{Explanation, ModelFile};
use ridge_table::Purpose;

use super::saved;
use crate::args::Predict;
use crate::console::Console;
use crate::output::{self, Kind};
use crate::view::csv;

pub fn run(args: &Predict, console: &Console) -> Result<()> {
    let Predict { applied, output, .. } = args;
    output::check(applied.data.iter().chain([&applied.model]), &[("-o", output, Kind::Table)])?;
    let file = saved::applied(applied)?;
    let (intervals, classes) =
        (saved::intervals(applied, &file, console)?, file.encoding().classes());
    if args.probabilities {
        file.require_probabilities("--probabilities")?;
    }
    let explanation = args.explain.then(|| file.explanation());
    if let Some(scale) = scale(&file).filter(|_| args.explain) {
        console.notice(format!("the baseline and the effects sum to {scale}"));
    }
    let progress = console.reading();
    let inputs = saved::open(applied, &file, Purpose::Predict, &progress)?;
    if output::is_stdout(output.as_deref()) && io::stdout().is_terminal() {
        console.stop();
    }
    csv::write(output.as_deref(), |csv| {
        let added = header(args, &file, explanation.as_ref()).into_iter();
        csv.header([csv::unused(added, inputs.header()), inputs.header().into()].concat())?;
        saved::each_batch(inputs, &file, console, |batch, predictions| {
            let verdicts = classes.map(|names| (names, file.decision().apply(predictions)));
            let mut write = |i: usize, explained: Option<(&[f64], &Mat)>| -> io::Result<()> {
                let row = predictions.row(i);
                match &verdicts {
                    Some((names, verdicts)) => {
                        csv.text(&names[verdicts.classes[i]])?;
                        let shown = verdicts.probabilities.iter().filter(|_| args.probabilities);
                        shown.flat_map(|all| all.row(i)).try_for_each(|&p| csv.number(p))?;
                    }
                    None => row.iter().try_for_each(|&value| csv.number(value))?,
                }
                let mut ends = intervals.iter().zip(row).flat_map(|(interval, &y)| interval(y));
                ends.try_for_each(|end| csv.number(end))?;
                if let Some((baselines, effects)) = explained {
                    for (t, &baseline) in baselines.iter().enumerate() {
                        csv.number(baseline)?;
                        effects.iter_rows().try_for_each(|effect| csv.number(effect[t]))?;
                    }
                }
                batch.cells(i).try_for_each(|cell| csv.text(cell))?;
                csv.end_row()
            };
            let Some(explanation) = &explanation else {
                return Ok((0..batch.rows()).try_for_each(|i| write(i, None))?);
            };
            let mut outcome = Ok(());
            explanation.effects((&batch.x(), &Vec::from_iter(0..batch.rows())), |i, effects| {
                if outcome.is_ok() {
                    outcome = write(i, Some((&explanation.baselines, effects)));
                }
            })?;
            Ok(outcome?)
        })
    })
}

/// What effects sum to, unless that is the prediction.
fn scale(file: &ModelFile) -> Option<String> {
    let of = match file.outputs() {
        [class] => format!("{class:?}"),
        _ => "each class".into(),
    };
    match (file.encoding().classes(), file.decision().is_calibrated()) {
        (None, _) => file.encoding().log_target().then(|| "the logarithm of the prediction".into()),
        (_, true) => Some(format!("the log-odds of {of}")),
        (_, false) => Some(format!("the score of {of}")),
    }
}

/// The new columns.
fn header(args: &Predict, file: &ModelFile, explanation: Option<&Explanation<'_>>) -> Vec<String> {
    let targets = file.encoding().targets();
    let named = |kind: &str, own: &String, all: &[String]| match all {
        [_] => kind.to_owned(),
        _ => format!("{kind}_{own}"),
    };
    let mut names =
        Vec::from_iter(targets.iter().map(|target| named("prediction", target, targets)));
    let classes = file.encoding().classes().filter(|_| args.probabilities).unwrap_or_default();
    names.extend(classes.iter().map(|class| format!("probability_{class}")));
    for target in targets.iter().filter(|_| args.applied.interval.is_some()) {
        names.extend(["lower", "upper"].map(|end| named(end, target, targets)));
    }
    names.extend(explanation.into_iter().flat_map(Explanation::headers));
    names
}
