//! Which plots apply to a fit.

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use ridge::Grid;
use ridge_model::{Fit, HeldOut, Job, Path};

use crate::args::PlotKind;
use crate::failure::Usage;
use crate::plot::{Chart, charts, checks};

const LEARNING_POINTS: usize = 10;
const PATH_REACH: f64 = 1e4;

/// The charts of one kind: none if it does not apply to this fit.
pub fn of_kind(
    Fit { job, analysis, held_out, .. }: &Fit<'_>,
    kind: PlotKind,
) -> Result<Vec<Chart>> {
    let (model, options) = (analysis.model(), &job.options);
    let selection = model.selection.as_ref().filter(|selection| selection.alphas.len() > 1);
    let check = |charts: fn(&Job<'_>, &HeldOut) -> Vec<Chart>| {
        held_out.iter().flat_map(|rows| charts(job, rows)).collect()
    };
    Ok(match kind {
        PlotKind::Curves => charts::curves(job, analysis)?,
        PlotKind::Ordered => charts::ordered(job, model)?,
        PlotKind::Observed => check(checks::observed),
        PlotKind::Residuals => check(checks::residuals),
        PlotKind::Roc => check(checks::roc),
        PlotKind::Calibration => check(checks::calibration),
        PlotKind::Validation => selection.map_or(Vec::new(), |s| charts::validation(job, model, s)),
        _ if options.learns() && options.alpha_per_target => Vec::new(),
        PlotKind::Fit => charts::fit(job, analysis)?,
        PlotKind::Path if options.has_terms() => Vec::new(),
        PlotKind::Path => {
            // Far below the choice, columns that nearly repeat each other would swamp the scale.
            let least = model.alphas.iter().copied().fold(f64::INFINITY, f64::min) / PATH_REACH;
            let is_shown = |&alpha: &f64| alpha >= least || options.grid != Grid::auto();
            let grid = selection
                .map_or(Grid::auto(), |s| Grid::alphas(s.alphas.iter().copied().filter(is_shown)));
            let path = Path::along(&grid, job, analysis)?;
            charts::path(job, &path, &analysis.feature_scales(), Some(model))
        }
        // It draws rows at random, which would flatter grouped rows or a time series.
        PlotKind::Learning if options.has_structure() => Vec::new(),
        PlotKind::Learning => {
            vec![charts::learning(job, &analysis.learning_curve(LEARNING_POINTS, options.seed)?)]
        }
    })
}

/// Those of the kind that was asked for, or else of the first that applies.
pub fn chosen(fit: &Fit<'_>, kind: Option<PlotKind>) -> Result<Vec<Chart>> {
    if let Some(kind) = kind {
        let charts = of_kind(fit, kind)?;
        ensure!(!charts.is_empty(), Usage(format!("this --plot-kind needs {}", needs(kind))));
        return Ok(charts);
    }
    for &kind in PlotKind::value_variants() {
        let charts = of_kind(fit, kind)?;
        if !charts.is_empty() {
            return Ok(charts);
        }
    }
    bail!("there is nothing to plot")
}

fn needs(kind: PlotKind) -> &'static str {
    match kind {
        PlotKind::Curves => "a column with a curve; name one in --smooth",
        PlotKind::Ordered => "--ordered",
        PlotKind::Fit => "a model of one numeric column; name one in --features",
        PlotKind::Validation => {
            "one penalty that is chosen from a grid, not given or learned by group"
        }
        PlotKind::Residuals | PlotKind::Observed => {
            "a numeric target, and rows that can be held out"
        }
        PlotKind::Roc | PlotKind::Calibration => "a classifier, and rows that can be held out",
        PlotKind::Path => {
            "a fit without curves, interactions, a kernel or penalties learned for each target"
        }
        PlotKind::Learning => {
            "a fit without --groups, --select forward or penalties learned for each target"
        }
    }
}
