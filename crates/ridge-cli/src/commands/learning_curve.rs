//! `ridge learning-curve`

use anyhow::{Result, ensure};
use serde_json::json;

use crate::args::LearningCurve;
use crate::console::Console;
use crate::failure::Usage;
use crate::output;
use crate::plot::{self, charts};
use crate::view::csv;

pub fn run(args: &LearningCurve, console: &Console) -> Result<()> {
    let out = &args.curve;
    output::check(&args.table.data, &out.files())?;
    let problem =
        "a learning curve draws rows at random, so it cannot honour --groups or --select forward";
    let options = args.penalty.added_to(args.model.options(&args.table));
    ensure!(!options.has_structure(), Usage(problem.into()));
    super::with_job((&args.table, &args.model), &options, console, |job| {
        if job.encoding().log_target() {
            console.notice("the learning curve's errors are those of ln y");
        }
        let curve = job.analyze()?.learning_curve(args.points, options.seed)?;
        if let Some(file) = &out.plot {
            output::bytes(Some(file), plot::picture(&[charts::learning(job, &curve)], file)?)?;
        }
        console.stop();
        let ridge::stats::LearningCurve { rows, ridge, least_squares } = &curve;
        if out.json {
            let errors =
                |errors: &ridge::stats::Errors| json!({"train": errors.train, "test": errors.test});
            let curve = json!({"rows": rows, "ridge": errors(ridge), "least_squares": errors(least_squares)});
            return output::json(out.output.as_deref(), &curve);
        }
        csv::write(out.output.as_deref(), |csv| {
            csv.header([
                "rows",
                "ridge_train",
                "ridge_test",
                "least_squares_train",
                "least_squares_test",
            ])?;
            for (k, size) in rows.iter().enumerate() {
                csv.text(&size.to_string())?;
                for errors in [&ridge.train, &ridge.test, &least_squares.train, &least_squares.test]
                {
                    csv.number(errors[k])?;
                }
                csv.end_row()?;
            }
            Ok(())
        })
    })
}
