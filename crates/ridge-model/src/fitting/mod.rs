//! From options and a table to the library's calls, and from its answers to a summary.

mod exact;
pub mod held_out;
pub mod path;
mod penalties;
pub mod statistics;
mod summarise;
pub(crate) mod terms;
mod ties;

use std::path::PathBuf;

use ridge::input::Classes;
use ridge::stats::Term;
use ridge::{Analysis, ClassWeights, Criterion, Folds, Grid, Mat, Penalty, Ridge, Rows, Score};
use ridge_table::{Encoding, Training};

use self::held_out::HeldOut;
use self::statistics::Statistics;
pub use self::summarise::score_name;
use crate::decision::check_threshold;
use crate::error::{Error, Result, require};
use crate::file::ModelFile;
use crate::options::{Options, Select};
use crate::summary::Summary;
use crate::tally::finite;

const FOLDS: usize = 5;
/// Curves that were not asked for by name may have this many times the linear model's error.
const TOLERATED: f64 = 1.02;

/// Reads the files as one table, and fits it.
pub fn fit(paths: &[PathBuf], options: &Options) -> Result<ModelFile> {
    let table = Training::read_all(paths, &options.reading()?, &|_, _| ())?;
    let job = Job::new(&table, options, Ridge::auto())?;
    job.fit(Detail::Sample)?.model_file()
}

/// A table that has been read, and a fit that is set up for it.
pub struct Job<'a> {
    /// The table.
    pub table: &'a Training,
    /// What was asked for.
    pub options: Options,
    /// The fit's settings, without the terms.
    pub ridge: Ridge,
    /// Whether the penalty is on standardised features.
    pub standardized: bool,
    /// What was decided for the caller.
    pub notices: Vec<String>,
    classes: Option<Classes<'a>>,
    /// Empty unless their penalties are learned.
    groups: penalties::Groups,
    /// Under `--smooth all`, the same without terms, which takes over if they do harm.
    linear: Option<Box<Job<'a>>>,
}

/// How much is found out about held-out rows.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Only what the summary cannot do without, which for a plain regression saves a pass.
    Least,
    /// Their scores.
    Scores,
    /// Those, and the residuals that intervals and plots need.
    Sample,
}

/// A fitted table.
pub struct Fit<'a> {
    /// What was fitted.
    pub job: &'a Job<'a>,
    /// The factorisation, for further statistics.
    pub analysis: Analysis<'a>,
    /// Unless it was not asked for, or no row could be held out.
    pub held_out: Option<HeldOut>,
    /// The figures and the coefficients.
    pub summary: Summary,
    /// What the caller should know of the fit.
    pub notices: Vec<String>,
}

impl Fit<'_> {
    /// The model, with intervals if it was fitted with [`Detail::Sample`].
    pub fn model_file(&self) -> Result<ModelFile> {
        let (held_out, terms) = (self.held_out.as_ref(), self.analysis.term_model());
        Ok(ModelFile::new(
            self.summary.clone(),
            self.job.encoding().clone(),
            held_out.map(HeldOut::intervals).transpose()?.flatten(),
            held_out.map(|held_out| held_out.decision.clone()).unwrap_or_default(),
            terms.map(|model| (model, terms::means(&self.analysis))),
        )?)
    }

    /// Whether the model holds training rows, as a kernel's centres.
    pub fn holds_rows(&self) -> bool {
        self.analysis
            .expansion()
            .is_some_and(|all| all.terms().any(|(term, _)| term == Term::Kernel))
    }

    /// Standard errors and the like, for each target.
    pub fn statistics(&self) -> Result<Vec<Statistics>> {
        let given = match self.job.options.penalty {
            Some(Penalty::Prior { noise_variance, .. }) => Some(noise_variance),
            _ => None,
        };
        statistics::compute(self.job, &self.analysis, given)
    }
}

impl<'a> Job<'a> {
    /// `table` must have been read by [`Options::reading`]. `ridge` gives the backend, the solver and
    /// the threads.
    pub fn new(table: &'a Training, options: &Options, ridge: Ridge) -> Result<Self> {
        let (encoding, mut notices) = (table.encoding(), Vec::new());
        let linear = (options.smooth == ["all"] && options.interact.is_empty()).then(|| {
            let options = Options { smooth: Vec::new(), kernel: None, ..options.clone() };
            Job::new(table, &options, ridge.clone()).map(Box::new)
        });
        for (is_set, option) in [
            (options.balanced, "--balanced"),
            (options.score == Score::Accuracy, "--score accuracy"),
        ] {
            require(!is_set || encoding.classes().is_some(), || {
                format!("{option} is for classifiers; add --classify if the target holds classes")
            })?;
        }
        options.threshold.map(|threshold| check_threshold(threshold, encoding)).transpose()?;
        let standardized = options.standardize.unwrap_or(!table.is_sparse());
        if options.standardize.is_none() && !standardized {
            notices.push("kept the sparse features at their own scale; to standardise them, give --standardize".into());
        }
        let ridge = ridge
            .intercept(options.intercept)
            .standardize(standardized)
            .scale_groups(encoding.indicator_groups());
        let weights = if options.balanced { ClassWeights::Balanced } else { ClassWeights::Equal };
        let classes = encoding.classes().map(|names| Classes::new(table, names.len(), weights));
        let (ridge, classes) = (penalties::shape(ridge, options, table)?, classes.transpose()?);
        let (options, groups, linear) = (options.clone(), Default::default(), linear.transpose()?);
        Job { table, options, ridge, standardized, notices, classes, groups, linear }.with_rule()
    }

    fn with_rule(mut self) -> Result<Self> {
        // A fixed penalty is a grid of one, so that folds can score it.
        let (options, mut ridge) = (&self.options.clone(), self.ridge.clone());
        ridge = ridge.grid(match options.penalty {
            Some(Penalty::Alpha(alpha)) => Grid::alphas([alpha]),
            Some(Penalty::Lambda(lambda)) => Grid::lambdas([lambda]),
            _ => options.grid.clone(),
        });
        ridge = ridge
            .score(options.score)
            .seed(options.seed)
            .one_standard_error(options.one_se)
            .alpha_per_target(options.alpha_per_target);
        if options.learns() {
            self.groups = penalties::groups(options, self.table)?;
            ridge = ridge.penalty_groups(self.groups.values().cloned());
        }
        let groups = self.table.groups()?;
        let units = groups.iter().flatten().max().map_or(self.table.rows(), |last| last + 1);
        let folds = |most: usize| options.folds.unwrap_or(most.clamp(2, FOLDS));
        let criterion = match (options.select(), options.penalty.clone()) {
            (Some(Select::Loo), _) => Criterion::LeaveOneOut,
            (Some(Select::Gcv), _) => Criterion::Gcv,
            (Some(Select::Evidence), _) => Criterion::Evidence,
            (Some(Select::Forward), _) => {
                Criterion::KFold(match self.table.times()? {
                    Some((name, times)) => {
                        self.notices.push(format!("took the rows in the order of {name:?}"));
                        Folds::forward_by(folds(units - 1), times)
                    }
                    None => {
                        self.notices.push("took the rows in the order of the file, as no column of dates was read".into());
                        Folds::forward(folds(units - 1))
                    }
                })
            }
            (None, Some(penalty)) => return Ok(Job { ridge: ridge.penalty(penalty), ..self }),
            (None, None) if options.learns() || !options.is_bounded() => {
                return Ok(Job { ridge, ..self });
            }
            (Some(Select::Kfold) | None, _) => Criterion::KFold(match groups {
                Some(groups) => Folds::grouped(folds(units), groups),
                None => Folds::shuffled(folds(units), options.seed),
            }),
        };
        Ok(Job { ridge: ridge.criterion(criterion), ..self })
    }

    /// The table, with classes as ±1 targets.
    pub fn rows(&self) -> &dyn Rows {
        self.classes.as_ref().map_or(self.table as &dyn Rows, |classes| classes)
    }

    /// The fit alone, with no figures.
    pub fn analyze(&self) -> Result<Analysis<'_>> {
        Ok(match self.options.has_terms() {
            true => self
                .ridge
                .analyze_terms(self.rows(), &terms::terms(&self.options, self.encoding())?)?,
            false => self.ridge.analyze(self.rows())?,
        })
    }

    /// Fits, and sums up.
    pub fn fit(&self, detail: Detail) -> Result<Fit<'_>> {
        let reworded = |error: Error| error.reworded(self.table);
        let curved = self.summed_up(detail).map_err(reworded)?;
        let Some(linear) = &self.linear else { return Ok(curved) };
        let mut linear = linear
            .summed_up(if detail == Detail::Least { Detail::Scores } else { detail })
            .map_err(reworded)?;
        let both = curved.summary.held_out.as_ref().zip(linear.summary.held_out.as_ref());
        match both.map(|(curved, linear)| curved.error_over(linear)) {
            Some(ratio) if ratio > TOLERATED => {
                linear.notices.push(format!(
                    "left out the curves, whose held-out error is {:.0}% above the linear model's; to keep some, name their columns in --smooth",
                    100.0 * (ratio - 1.0)
                ));
                Ok(linear)
            }
            _ => Ok(curved),
        }
    }

    fn summed_up(&self, detail: Detail) -> Result<Fit<'_>> {
        let (analysis, encoding, mut notices) = (self.analyze()?, self.encoding(), Vec::new());
        if let Some(count @ 1..) =
            analysis.model().selection.as_ref().map(|selection| selection.unscored_rows)
        {
            let rows = ridge_core::counted(count, "row");
            notices.push(format!("left out of the score: {rows} that no other rows can predict"));
        }
        if self.table.has_dates() && !self.options.has_structure() {
            notices.push("the table has dates, and holding rows out at random flatters a forecast; to test one, give --select forward".into());
        }
        let is_plain =
            !encoding.log_target() && encoding.classes().is_none() && !self.options.learns();
        let held_out = match detail == Detail::Least && is_plain {
            true => None,
            false => HeldOut::gather(self, &analysis, detail == Detail::Sample)?,
        };
        let summary = summarise::summarise(
            self,
            &analysis,
            held_out.as_ref().map(|held_out| held_out.scores.clone()),
        )?;
        let calibration = held_out.as_ref().and_then(|own| own.decision.calibration.as_ref());
        if calibration.is_some_and(ridge::stats::Calibration::is_constant) {
            notices.push("the held-out scores show no signal, so every row gets the classes' shares as its probabilities".into());
        }
        notices.extend(exact::notice(&summary).filter(|_| !self.options.has_terms()));
        Ok(Fit { job: self, analysis, held_out, summary, notices })
    }

    /// How the table's columns become features.
    pub fn encoding(&self) -> &Encoding {
        self.table.encoding()
    }

    /// The name of each linear function: its target, or `target=class`.
    pub fn output_names(&self) -> Vec<String> {
        let targets = self.encoding().targets();
        let Some(classes) = self.encoding().classes() else { return targets.to_vec() };
        let fitted = &classes[classes.len() - self.rows().targets()..];
        fitted.iter().map(|class| format!("{}={class}", targets[0])).collect()
    }

    /// A value on the scale that was fitted, in the target's own units.
    pub fn in_units(&self, value: f64) -> f64 {
        if self.encoding().log_target() { value.exp() } else { value }
    }

    /// The mean of each target as it was fitted, in its own units.
    fn means_in_units(&self, analysis: &Analysis<'_>) -> Vec<f64> {
        analysis.target_means().iter().map(|&mean| self.in_units(mean)).collect()
    }

    /// How [`Analysis::held_out`] holds rows out.
    fn held_out_method(&self, analysis: &Analysis<'_>) -> String {
        let method = match (analysis.held_out_splits(), self.options.select) {
            (None, _) => "leave-one-out".into(),
            (Some(splits), Some(Select::Forward)) => format!("{splits} forward splits"),
            (Some(splits), _) if self.options.table.groups.is_some() => {
                format!("{splits}-fold, by group")
            }
            (Some(splits), _) => format!("{splits}-fold"),
        };
        if analysis.is_nested() { format!("nested {method}") } else { method }
    }
}

/// `None` for a figure that this kind of fit does not have.
fn if_available<T>(figure: ridge::Result<T>) -> ridge::Result<Option<T>> {
    match figure {
        Err(ridge::Error::NoSpectrum { .. }) => Ok(None),
        figure => figure.map(Some),
    }
}

fn exp(logs: &Mat) -> Mat {
    Mat::from_fn(logs.rows(), logs.cols(), |i, t| logs[(i, t)].exp())
}
