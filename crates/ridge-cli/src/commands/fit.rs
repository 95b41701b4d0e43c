//! `ridge fit`

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use ridge::Grid;
use ridge_model::summary::Summary;
use ridge_model::{Detail, Job, Path, Statistics};
use serde::Serialize;

use crate::args::{Fit, PlotKind};
use crate::console::Console;
use crate::failure::{self, Usage};
use crate::output::{self, Kind};
use crate::plot::{self, Chart, charts};
use crate::view::document::Document;
use crate::view::report::{self, Figure};
use crate::view::summary::{self, Limits};

const LEARNING_POINTS: usize = 10;

pub fn run(args: &Fit, console: &Console) -> Result<()> {
    let outputs = [
        ("-o", &args.output, Kind::Json),
        ("--report", &args.report, Kind::Html),
        ("--plot", &args.plot, Kind::Picture),
    ];
    output::check(&args.table.data, &outputs)?;
    let options = args.penalty.added_to(args.model.options(&args.table));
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
            files.push((path, plot::picture(&self.plot()?, path)?));
        }
        if let Some(path) = &args.report {
            files.push((path, self.report(console)?.into_bytes()));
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
        self.describe(&mut page, Limits::terminal(args.listing.all));
        output::bytes(None, page.text())
    }

    fn describe(&self, page: &mut Document, limits: Limits) {
        summary::fit(page, &self.fit.summary, self.fit.job.encoding(), limits);
        summary::statistics(page, &self.statistics, limits);
    }

    /// The charts of one kind: none if it does not apply to this fit.
    fn charts(&self, kind: PlotKind) -> Result<Vec<Chart>> {
        let (job, analysis, penalty) = (self.fit.job, &self.fit.analysis, self.fit.job.options);
        let model = analysis.model();
        let selection = model.selection.as_ref().filter(|selection| selection.alphas.len() > 1);
        Ok(match kind {
            PlotKind::Curves => charts::curves(job, analysis)?,
            PlotKind::Path if penalty.has_terms() => Vec::new(),
            PlotKind::Validation => {
                selection.map_or(Vec::new(), |s| charts::validation(job, model, s))
            }
            PlotKind::Residuals => {
                self.fit.held_out.iter().flat_map(|h| charts::residuals(job, h)).collect()
            }
            PlotKind::Fit | PlotKind::Path | PlotKind::Learning
                if penalty.learns() && penalty.alpha_per_target =>
            {
                Vec::new()
            }
            PlotKind::Fit => charts::fit(job, analysis)?,
            PlotKind::Path => {
                let grid =
                    selection.map_or(Grid::auto(), |s| Grid::alphas(s.alphas.iter().copied()));
                let path = Path::along(&grid, job, analysis)?;
                charts::path(job, &path, &analysis.feature_scales(), Some(model))
            }
            // It draws rows at random, which would flatter grouped rows or a time series.
            PlotKind::Learning if penalty.has_structure() => Vec::new(),
            PlotKind::Learning => vec![charts::learning(
                job,
                &analysis.learning_curve(LEARNING_POINTS, penalty.seed)?,
            )],
        })
    }

    fn plot(&self) -> Result<Vec<Chart>> {
        if let Some(kind) = self.args.plot_kind {
            let charts = self.charts(kind)?;
            let needs = match kind {
                PlotKind::Curves => "--smooth",
                PlotKind::Fit => "a model of one numeric column; name one in --features",
                PlotKind::Validation => {
                    "one penalty that is chosen from a grid, not given or learned by group"
                }
                PlotKind::Residuals => "a numeric target, and rows that can be held out",
                PlotKind::Path | PlotKind::Learning => {
                    "a fit without --groups, --select forward or penalties learned for each target"
                }
            };
            ensure!(!charts.is_empty(), Usage(format!("this --plot-kind needs {needs}")));
            return Ok(charts);
        }
        for &kind in PlotKind::value_variants() {
            let charts = self.charts(kind)?;
            if !charts.is_empty() {
                return Ok(charts);
            }
        }
        bail!("there is nothing to plot")
    }

    fn report(&self, console: &Console) -> Result<String> {
        // Without a spectrum each of the learning curve's hundred fits is an iterative solve.
        let has_spectrum =
            self.fit.summary.targets[0].df.is_some() && !self.fit.job.encoding().is_coded();
        let affordable =
            (has_spectrum && !self.fit.holds_rows()) || self.fit.job.options.is_bounded();
        let kinds = PlotKind::value_variants()
            .iter()
            .filter(|&&kind| affordable || kind != PlotKind::Learning);
        let mut figures = Vec::new();
        for &kind in kinds {
            match self.charts(kind) {
                Ok(charts) => figures.extend(
                    charts.into_iter().map(|chart| Figure { chart, caption: caption(kind) }),
                ),
                Err(error) => {
                    let cause = failure::reworded(error, self.fit.job.table);
                    console.notice(format!("the report leaves out a plot: {cause:#}"));
                }
            }
        }
        let mut page = Document::default();
        self.describe(&mut page, if self.args.listing.all { Limits::ALL } else { Limits::REPORT });
        let title = summary::title(&self.fit.summary, self.fit.job.encoding());
        report::page(&title, &page, &console.notices(), &figures)
    }
}

fn caption(kind: PlotKind) -> &'static str {
    match kind {
        PlotKind::Curves => {
            "What this column adds to the fit, with the others held still. The band is two posterior standard deviations."
        }
        PlotKind::Fit => {
            "Where the curves part, the penalty has overruled what least squares read into the data."
        }
        PlotKind::Validation => {
            "The dashed line marks the choice. Where the curve is flat, the exact penalty matters little."
        }
        PlotKind::Residuals => {
            "Each row is predicted by a fit that left it out. A bend suggests --poly, and a widening fan --log-target."
        }
        PlotKind::Path => {
            "Coefficients shrink as the penalty grows. Those that move early are the ones that the data settles least."
        }
        PlotKind::Learning => {
            "A gap between held-out and training error that is still closing means that more rows would help."
        }
    }
}
