//! `ridge predict`

use std::io::IsTerminal;

use anyhow::Result;
use ridge_table::Purpose;

use super::saved;
use crate::args::Predict;
use crate::console::Console;
use crate::output::{self, Kind};
use crate::view::csv;

pub fn run(args: &Predict, console: &Console) -> Result<()> {
    let Predict { applied, output } = args;
    output::check(applied.data.iter().chain([&applied.model]), &[("-o", output, Kind::Table)])?;
    let file = saved::load(&applied.model)?;
    let intervals = saved::intervals(applied, &file, console)?;
    let progress = console.reading();
    let inputs = saved::open(applied, &file, Purpose::Predict, &progress)?;
    if output::is_stdout(output.as_deref()) && std::io::stdout().is_terminal() {
        console.stop();
    }
    csv::write(output.as_deref(), |csv| {
        csv.header(header(file.encoding().targets(), !intervals.is_empty(), inputs.header()))?;
        saved::each_batch(inputs, &file, console, |batch, predictions| {
            for (i, row) in predictions.iter_rows().enumerate() {
                match file.encoding().classes() {
                    Some(classes) => csv.text(&classes[ridge::class_of(row)])?,
                    None => row.iter().try_for_each(|&value| csv.number(value))?,
                }
                let mut ends = intervals.iter().zip(row).flat_map(|(interval, &y)| interval(y));
                ends.try_for_each(|end| csv.number(end))?;
                batch.cells(i).try_for_each(|cell| csv.text(cell))?;
                csv.end_row()?;
            }
            Ok(())
        })
    })
}

/// The new columns, under names that the input does not use, and then the input's.
fn header(targets: &[String], with_intervals: bool, input: &[String]) -> Vec<String> {
    let named = |kind: &str, target: &String| match targets {
        [_] => kind.to_owned(),
        _ => format!("{kind}_{target}"),
    };
    let ends = targets.iter().filter(|_| with_intervals);
    let ends = ends.flat_map(|target| [named("lower", target), named("upper", target)]);
    let added = targets.iter().map(|target| named("prediction", target)).chain(ends);
    [csv::unused(added, input), input.into()].concat()
}
