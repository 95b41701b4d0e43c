//! `ridge score`

use anyhow::{Context, Result};
use ridge::Mat;
use ridge_model::Tally;
use ridge_table::Purpose;

use super::saved;
use crate::args::Score;
use crate::console::Console;
use crate::output;
use crate::text::counted;
use crate::view::document::Document;
use crate::view::scores;
use crate::view::summary::Limits;

/// A row is numbered by its file and, in this many bits, its line.
const LINE_BITS: u32 = 40;

pub fn run(args: &Score, console: &Console) -> Result<()> {
    let file = saved::applied(&args.applied)?;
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
        let number = |i| batch.file(i) << LINE_BITS | batch.line(i) as usize;
        let tally =
            tally.get_or_insert_with(|| Tally::new(encoding, observed.row(0), file.decision()));
        tally.add(
            &Vec::from_iter((0..batch.rows()).map(number)),
            [&observed, predictions],
            &weights,
        )?;
        for (i, row) in predictions.iter_rows().enumerate() {
            for (t, interval) in intervals.iter().enumerate() {
                let [lower, upper] = interval(row[t]);
                inside[t] += usize::from((lower..=upper).contains(&y.get(i, t)));
            }
        }
        Ok(())
    })?;
    let place = |row: usize| {
        Ok((saved::place(&files, row >> LINE_BITS, (row % (1 << LINE_BITS)) as u64), None))
    };
    let scores = tally.map_or(Ok(None), |tally| tally.finish(&place))?;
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
    scores::figures(&mut page, &scores, limits);
    scores::worst(&mut page, &scores, limits);
    output::bytes(None, page.text())
}
