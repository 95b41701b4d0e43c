//! What the subcommands that use a saved model share.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ridge::Mat;
use ridge_model::{ModelFile, Place};
use ridge_table::{Batch, Inputs, Purpose};

use crate::args::Applied;
use crate::console::Console;
use crate::failure::Usage;

pub fn load(path: &Path) -> Result<ModelFile> {
    ModelFile::load(path).with_context(|| path.display().to_string())
}

/// The model, with the threshold that was asked for.
pub fn applied(args: &Applied) -> Result<ModelFile> {
    let mut file = load(&args.model)?;
    args.threshold.map(|threshold| file.set_threshold(threshold)).transpose()?;
    Ok(file)
}

/// For each target, the function from a prediction to its interval. None without `--interval`.
pub fn intervals(
    args: &Applied,
    file: &ModelFile,
    console: &Console,
) -> Result<Vec<impl Fn(f64) -> [f64; 2] + use<>>> {
    let Some(level) = args.interval else { return Ok(Vec::new()) };
    let problem =
        "--interval is for numeric targets, and this model is a classifier; see --probabilities";
    ensure!(file.encoding().classes().is_none(), Usage(problem.into()));
    let rows = file.summary().held_out.as_ref().map_or(0, |scores| scores.rows) as f64;
    if rows >= 2.0 && level > (rows - 1.0) / (rows + 1.0) {
        console.notice(format!(
            "{rows} held-out rows support intervals of at most {:.3}, so these hold less than {level}",
            (rows - 1.0) / (rows + 1.0)
        ));
    }
    let missing =
        "this model has no intervals, as too few rows could be held out; fit on more rows";
    let interval = |target| file.interval(target, level)?.context(missing);
    (0..file.encoding().targets().len()).map(interval).collect()
}

pub fn open<'a>(
    args: &Applied,
    file: &ModelFile,
    purpose: Purpose<'_>,
    progress: ridge_table::Progress<'a>,
) -> Result<Inputs<'a>> {
    Ok(Inputs::open_all(&args.data, &args.format.format(), file.encoding(), purpose, progress)?)
}

/// A line of the file at that position among `files`.
pub fn place(files: &[PathBuf], file: usize, line: u64) -> Place {
    Place::new(line, Some(&*files[file]).filter(|_| files.len() > 1))
}

/// Shows `visit` each batch with its predictions, and then gives the table's notices.
pub fn each_batch(
    mut inputs: Inputs<'_>,
    file: &ModelFile,
    console: &Console,
    mut visit: impl FnMut(&Batch, &Mat) -> Result<()>,
) -> Result<()> {
    let files = inputs.files().to_vec();
    for batch in &mut inputs {
        let batch = batch?;
        let predictions = file.predict_batch(&batch)?;
        if let Some(i) = predictions.iter_rows().position(|row| !row.iter().all(|y| y.is_finite()))
        {
            let line = place(&files, batch.file(i), batch.line(i));
            bail!("line {line} is so far outside the training range that its prediction overflows");
        }
        visit(&batch, &predictions)?;
    }
    inputs.notices().iter().for_each(|notice| console.notice(notice));
    Ok(())
}
