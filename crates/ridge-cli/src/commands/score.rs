//! `ridge score`

use anyhow::{Context, Result};
use ridge::Mat;
use ridge_table::Purpose;

use super::saved;
use crate::args::Score;
use crate::console::Console;
use crate::output;
use crate::view::document::Document;
use crate::view::summary::{self, Limits};
use crate::view::text::counted;
use ridge_model::Tally;

/// A row is numbered by its file and, in this many bits, its line.
const LINE_BITS: u32 = 40;

pub fn run(args: &Score, console: &Console) -> Result<()> {
    let file = saved::load(&args.applied.model)?;
    let (encoding, intervals) = (file.encoding(), saved::intervals(&args.applied, &file, console)?);
    let (purpose, progress) =
        (Purpose::Score { weights: args.weights.as_deref() }, console.reading());
    let inputs = saved::open(&args.applied, &file, purpose, &progress)?;

    let files = inputs.files().to_vec();
    let (mut tally, mut inside) = (None, vec![0_usize; intervals.len()]);
    saved::each_batch(inputs, &file, console, |batch, predictions| {
        let y = batch.y().context("the table has no target")?;
        let observed = Mat::from_fn(y.rows(), y.cols(), |i, t| y.get(i, t));
        let weights = Vec::from_iter((0..y.rows()).map(|i| batch.weight(i)));
        let Some(first) = predictions.iter_rows().next() else { return Ok(()) };
        let (origins, line) =
            (if encoding.classes().is_some() { first } else { observed.row(0) }, |i| {
                (batch.file(i) as u64) << LINE_BITS | batch.line(i)
            });
        let tally = tally.get_or_insert_with(|| Tally::new(encoding, origins));
        match encoding.classes() {
            Some(_) => tally.add_classes(
                line,
                &Vec::from_iter(observed.as_slice().iter().map(|&y| y as usize)),
                predictions,
                &weights,
            )?,
            None => tally.add_numbers(line, [&observed, predictions], &weights)?,
        }
        for (i, row) in predictions.iter_rows().enumerate() {
            for (t, interval) in intervals.iter().enumerate() {
                let [lower, upper] = interval(row[t]);
                inside[t] += usize::from((lower..=upper).contains(&y.get(i, t)));
            }
        }
        Ok(())
    })?;
    let place =
        |row: u64| Ok(saved::place(&files, (row >> LINE_BITS) as usize, row % (1 << LINE_BITS)));
    let scores = tally.map_or(Ok(None), |tally| tally.finish(encoding, &place))?;
    let data = match &args.applied.data[..] {
        [path] => path.display().to_string(),
        _ => counted(files.len(), "file"),
    };
    let mut scores = scores.with_context(|| format!("{data}: no row has a target to score"))?;
    for (errors, inside) in scores.targets.iter_mut().zip(inside) {
        errors.coverage = Some(inside as f64 / scores.rows as f64);
    }

    console.stop();
    if args.listing.json {
        return output::json(None, &scores);
    }
    let (mut page, limits) = (Document::default(), Limits::terminal(args.listing.all));
    page.heading(format!("Scores on {} of {data}", counted(scores.rows, "row")));
    summary::scores(&mut page, &scores, limits);
    summary::worst(&mut page, &scores, limits);
    output::bytes(None, page.text())
}
