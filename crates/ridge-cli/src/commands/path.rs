//! `ridge path`

use anyhow::Result;
use ridge::Penalty;
use ridge_model::Path;

use crate::args;
use crate::console::Console;
use crate::output;
use crate::plot::{self, charts};
use crate::view::csv::{self, Csv};

pub fn run(args: &args::Path, console: &Console) -> Result<()> {
    let out = &args.curve;
    output::check(&args.table.data, &out.files())?;
    super::with_job((&args.table, &args.model), &args.model.options(&args.table), console, |job| {
        if job.standardized {
            console.notice(
                "the penalty is on standardised features; coefficients are in the data's own units",
            );
        }
        // Any penalty gives the factorisation that the path shares, and a firm one is quickest.
        let analysis = job.ridge.clone().penalty(Penalty::Lambda(1.0)).analyze(job.rows())?;
        let path = Path::along(&args.grid.grid(), job, &analysis)?;
        if let Some(file) = &out.plot {
            plot::note_omissions(job, console);
            let charts = charts::path(job, &path, &analysis.feature_scales(), None);
            output::bytes(Some(file), plot::picture(&charts, file)?)?;
        }
        console.stop();
        if out.json {
            return output::json(out.output.as_deref(), &path);
        }
        csv::write(out.output.as_deref(), |csv| table(csv, &path))
    })
}

/// A row for each penalty, and for each target if there are several.
fn table(csv: &mut Csv<'_>, path: &Path) -> Result<()> {
    let several = path.targets.len() > 1;
    let figures =
        several.then_some("target").into_iter().chain(["alpha", "lambda", "df", "(intercept)"]);
    let figures = Vec::from_iter(figures.map(String::from));
    csv.header(
        figures.iter().chain(&csv::unused(path.targets[0].coefficients.keys().cloned(), &figures)),
    )?;
    for target in &path.targets {
        for (k, &alpha) in path.alphas.iter().enumerate() {
            if several {
                csv.text(&target.name)?;
            }
            let figures =
                [alpha, path.lambdas[k], path.df[k].unwrap_or(f64::NAN), target.intercept[k]];
            let coefficients = target.coefficients.values().map(|curve| curve[k]);
            figures.into_iter().chain(coefficients).try_for_each(|value| csv.number(value))?;
            csv.end_row()?;
        }
    }
    Ok(())
}
