//! `ridge fit`

mod plots;
mod report;

use anyhow::Result;
use ridge_model::summary::Summary;
use ridge_model::{Detail, Job, Options, Statistics};
use serde::Serialize;

use crate::args::Fit;
use crate::console::Console;
use crate::output::{self, Kind};
use crate::plot;
use crate::view::document::Document;
use crate::view::summary::{self, Limits};

pub fn run(args: &Fit, console: &Console) -> Result<()> {
    let outputs = [
        ("-o", &args.output, Kind::Json),
        ("--report", &args.report, Kind::Html),
        ("--plot", &args.plot, Kind::Picture),
    ];
    output::check(&args.table.data, &outputs)?;
    let options = args.penalty.added_to(args.model.options(&args.table));
    let options = Options { threshold: args.threshold, ..options };
    super::with_job((&args.table, &args.model), &options, console, |job| {
        Fitted::new(args, job, console)?.deliver(console)
    })
}

struct Fitted<'a> {
    args: &'a Fit,
    fit: ridge_model::Fit<'a>,
    statistics: Vec<Statistics>,
}

/// What `--json` prints.
#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    curve: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    statistics: &'a [Statistics],
}

impl<'a> Fitted<'a> {
    fn new(args: &'a Fit, job: &'a Job<'a>, console: &Console) -> Result<Self> {
        let fit =
            job.fit(match args.output.is_some() || args.report.is_some() || args.plot.is_some() {
                true => Detail::Sample,
                false if args.listing.json => Detail::Least,
                false => Detail::Scores,
            })?;
        if let (Some(selection), Some(option)) =
            (&fit.analysis.model().selection, args.penalty.grid.option())
            && selection.at_edge
        {
            console.notice(format!(
                "the best penalty is at the edge of the grid; widen {option}, or leave it out"
            ));
        }
        fit.notices.iter().for_each(|notice| console.notice(notice));
        let statistics = if args.stats { fit.statistics()? } else { Vec::new() };
        Ok(Fitted { args, fit, statistics })
    }

    /// Everything is made before any file is touched, and the model is written last.
    fn deliver(&self, console: &Console) -> Result<()> {
        let (args, mut files) = (self.args, Vec::new());
        if args.plot.is_some() || args.report.is_some() {
            console.working("drawing");
            plot::note_omissions(self.fit.job, console);
        }
        if let Some(path) = &args.plot {
            files.push((path, plot::picture(&plots::chosen(&self.fit, args.plot_kind)?, path)?));
        }
        if let Some(path) = &args.report {
            files.push((path, report::html(self, console)?.into_bytes()));
        }
        if let Some(path) = &args.output {
            if self.fit.holds_rows() {
                console.notice("the model file holds some training rows, as the kernel's centres; share it as you would the data");
            }
            let file = self.fit.model_file()?;
            files.push((path, file.to_json().into_bytes()));
        }
        console.stop();
        files.iter().try_for_each(|(path, bytes)| output::bytes(Some(path), bytes))?;
        if files.iter().any(|(path, _)| output::is_stdout(Some(path))) {
            return Ok(());
        }
        if args.listing.json {
            let curve = self.fit.analysis.model().selection.as_ref().map(|selection| {
                let scores: Vec<_> = selection.scores.iter_rows().collect();
                serde_json::json!({"alphas": selection.alphas, "scores": scores})
            });
            return output::json(
                None,
                &Json { summary: &self.fit.summary, curve, statistics: &self.statistics },
            );
        }
        let mut page = Document::default();
        page.heading(summary::title(&self.fit.summary, self.fit.job.encoding()));
        let limits = Limits::terminal(args.listing.all);
        summary::fit(&mut page, &self.fit.summary, self.fit.job.encoding(), limits);
        summary::statistics(&mut page, &self.statistics, limits);
        output::bytes(None, page.text())
    }
}
