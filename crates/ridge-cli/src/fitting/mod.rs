//! From options and a table to the library's calls, and from its answers to a summary.

pub mod exact;
pub mod held_out;
pub mod path;
mod penalties;
pub mod statistics;
mod summarise;
pub mod tally;

use anyhow::{Result, ensure};
use ridge::{Analysis, ClassWeights, Classes, Criterion, Folds, Mat, Ridge, Rows};
use ridge_table::{Encoding, Training};

pub use self::summarise::{score_name, summarise};
use crate::args::{ModelArgs, PenaltyArgs, Select, TableArgs};
use crate::console::Console;
use crate::failure::{self, Usage};

const FOLDS: usize = 5;

/// A table that has been read, and a fit that is set up for it.
pub struct Job<'a> {
    pub table: &'a Training,
    /// The table, with classes as ±1 targets.
    pub rows: &'a dyn Rows,
    pub ridge: Ridge,
    pub model: &'a ModelArgs,
    pub balanced: bool,
    pub standardized: bool,
    /// Empty unless their penalties are learned.
    pub groups: penalties::Groups,
    grouped: bool,
}

/// Reads the table and hands `work` the job. Without `penalty`, no rule for the penalty is set.
pub fn with_job(
    (table, model, penalty): (&TableArgs, &ModelArgs, Option<&PenaltyArgs>),
    console: &Console,
    work: impl FnOnce(&Job<'_>) -> Result<()>,
) -> Result<()> {
    penalty.map_or(Ok(()), PenaltyArgs::check)?;
    let (ridge, balanced) = (model.ridge()?.progress(console.progress.clone()), table.balanced);
    let options = table.options(penalty.and_then(|penalty| penalty.groups.as_deref()));
    let table = &Training::read_all(&table.data, &options, &console.reading())?;
    table.notices().iter().for_each(|notice| console.notice(notice));
    console.working("fitting");

    let encoding = table.encoding();
    let needs_classes = |option: &str| {
        Usage(format!("{option} is for classifiers; add --classify if the target holds classes"))
    };
    let by_accuracy = penalty.is_some_and(|penalty| penalty.score() == ridge::Score::Accuracy);
    ensure!(!balanced || encoding.classes().is_some(), needs_classes("--balanced"));
    ensure!(!by_accuracy || encoding.classes().is_some(), needs_classes("--score accuracy"));

    let standardized = model.standardize().unwrap_or(!table.is_sparse());
    if model.standardize().is_none() && !standardized {
        console.notice(
            "kept the sparse features at their own scale; to standardise them, give --standardize",
        );
    }
    let ridge = ridge.standardize(standardized).scale_groups(encoding.indicator_groups());
    let ridge = penalties::shape(ridge, model, table)?;
    let run = || {
        let weights = if balanced { ClassWeights::Balanced } else { ClassWeights::Equal };
        let classes = encoding.classes().map(|names| Classes::new(table, names.len(), weights));
        let classes = classes.transpose()?;
        let rows = classes.as_ref().map_or(table as &dyn Rows, |classes| classes);
        let job = Job {
            table,
            rows,
            ridge,
            model,
            balanced,
            standardized,
            groups: Default::default(),
            grouped: false,
        };
        work(&if let Some(penalty) = penalty { job.with_rule(penalty)? } else { job })
    };
    run().map_err(|error| failure::reworded(error, table))
}

impl Job<'_> {
    fn with_rule(mut self, args: &PenaltyArgs) -> Result<Self> {
        let mut ridge = (self.ridge.clone().grid(args.candidates()).score(args.score()))
            .seed(args.seed)
            .one_standard_error(args.one_se)
            .alpha_per_target(args.alpha_per_target);
        if args.learns() {
            self.groups = penalties::groups(args, self.model, self.table)?;
            ridge = ridge.penalty_groups(self.groups.values().cloned());
        }
        let groups = self.table.groups()?;
        self.grouped = groups.is_some();
        let units = groups.iter().flatten().max().map_or(self.rows.rows(), |last| last + 1);
        let folds = |most: usize| args.folds.unwrap_or(most.clamp(2, FOLDS));
        let criterion = match (args.select(), args.fixed()) {
            (Some(Select::Loo), _) => Criterion::LeaveOneOut,
            (Some(Select::Gcv), _) => Criterion::Gcv,
            (Some(Select::Evidence), _) => Criterion::Evidence,
            (Some(Select::Forward), _) => Criterion::KFold(Folds::forward(folds(units - 1))),
            (None, Some(penalty)) => return Ok(Job { ridge: ridge.penalty(penalty), ..self }),
            (None, None) if args.learns() || !self.model.is_bounded() => {
                return Ok(Job { ridge, ..self });
            }
            (Some(Select::Kfold) | None, _) => Criterion::KFold(match groups {
                Some(groups) => Folds::grouped(folds(units), groups),
                None => Folds::shuffled(folds(units), args.seed),
            }),
        };
        Ok(Job { ridge: ridge.criterion(criterion), ..self })
    }

    pub fn encoding(&self) -> &Encoding {
        self.table.encoding()
    }

    /// The name of each linear function: its target, or `target=class`.
    pub fn output_names(&self) -> Vec<String> {
        let targets = self.encoding().targets();
        let Some(classes) = self.encoding().classes() else { return targets.to_vec() };
        let fitted = &classes[classes.len() - self.rows.targets()..];
        fitted.iter().map(|class| format!("{}={class}", targets[0])).collect()
    }

    /// A value on the scale that was fitted, in the target's own units.
    pub fn in_units(&self, value: f64) -> f64 {
        if self.encoding().log_target() { value.exp() } else { value }
    }

    /// The mean of each target as it was fitted, in its own units.
    pub fn means_in_units(&self, analysis: &Analysis<'_>) -> Vec<f64> {
        analysis.target_means().iter().map(|&mean| self.in_units(mean)).collect()
    }

    /// How [`Analysis::held_out`] holds rows out.
    pub fn held_out_method(&self, analysis: &Analysis<'_>) -> String {
        let criterion = analysis.model().selection.as_ref().map(|selection| selection.criterion);
        let method = match (analysis.held_out_splits(), criterion) {
            (None, _) => "leave-one-out".into(),
            (Some(splits), Some("forward")) => format!("{splits} forward splits"),
            (Some(splits), _) if self.grouped => format!("{splits}-fold, by group"),
            (Some(splits), _) => format!("{splits}-fold"),
        };
        let method = if analysis.is_nested() { format!("nested {method}") } else { method };
        if self.balanced { method + ", classes balanced" } else { method }
    }
}

/// `None` for a figure that this kind of fit does not have.
fn if_available<T>(figure: ridge::Result<T>) -> ridge::Result<Option<T>> {
    match figure {
        Err(ridge::Error::NoSpectrum { .. }) => Ok(None),
        figure => figure.map(Some),
    }
}

fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

fn exp(logs: &Mat) -> Mat {
    Mat::from_fn(logs.rows(), logs.cols(), |i, t| logs[(i, t)].exp())
}
