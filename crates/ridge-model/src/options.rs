//! What a caller can ask for. Each field is the command's option of the same name.

use ridge::{Grid, Intercept, Penalty, Score};
use serde::Deserialize;

use crate::error::{Result, require};

/// How to fit a table. A list of columns may hold patterns and ranges.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How the table is read.
    pub table: ridge_table::Options,
    /// Gives every class the same total weight.
    pub balanced: bool,
    /// Of two classes, the later is predicted above this probability.
    pub threshold: Option<f64>,
    /// By default all is standardised but a sparse svmlight file.
    pub standardize: Option<bool>,
    /// How the intercept is treated.
    pub intercept: Intercept,
    /// A fixed penalty.
    pub penalty: Option<Penalty>,
    /// The criterion.
    pub select: Option<Select>,
    /// The number of folds or forward splits.
    pub folds: Option<usize>,
    /// The seed of all that is drawn at random.
    pub seed: u64,
    /// Takes the largest penalty within one standard error of the best.
    pub one_se: bool,
    /// What held-out rows are scored by.
    pub score: Score,
    /// Chooses for each target.
    pub alpha_per_target: bool,
    /// The penalties to try.
    pub grid: Grid,
    /// Learns a penalty for each category, and one for the other columns.
    pub learn_penalties: bool,
    /// The name and the columns of each group that shares a learned penalty.
    pub penalty_groups: Vec<(String, Vec<String>)>,
    /// Runs of columns whose neighbouring coefficients should be alike.
    pub ordered: Vec<Vec<String>>,
    /// Columns, and what their coefficients shrink toward.
    pub priors: Vec<(Vec<String>, f64)>,
    /// Columns, and the least and the greatest that their coefficients may be.
    pub bounds: Vec<(Vec<String>, (f64, f64))>,
    /// Allows no negative coefficient.
    pub positive: bool,
    /// The columns that get a curve, or `all`.
    pub smooth: Vec<String>,
    /// Pairs of columns, each as `A:B`.
    pub interact: Vec<String>,
    /// A kernel on all the features.
    pub kernel: Option<Kernel>,
    /// Its γ, in place of learned scales.
    pub gamma: Option<f64>,
    /// How many training rows it compares with.
    pub centers: Option<usize>,
}

/// The form of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kernel {
    /// exp(−γ‖x − z‖²).
    Rbf,
    /// exp(−γ‖x − z‖₁).
    Laplacian,
    /// (γ x·z + 1)³.
    Polynomial,
}

/// What chooses the penalty.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Select {
    /// Exact leave-one-out.
    Loo,
    /// Generalised cross-validation.
    Gcv,
    /// Shuffled or grouped folds.
    Kfold,
    /// Folds that train on the past only.
    Forward,
    /// The marginal likelihood.
    Evidence,
}

impl Options {
    /// The criterion that the options ask for or imply.
    pub fn select(&self) -> Option<Select> {
        self.select
            .or((self.folds.is_some() || self.table.groups.is_some()).then_some(Select::Kfold))
    }

    /// Whether there are smooths, interactions or a kernel.
    pub fn has_terms(&self) -> bool {
        !self.smooth.is_empty() || !self.interact.is_empty() || self.kernel.is_some()
    }

    /// Whether a penalty is learned for each group.
    pub fn learns(&self) -> bool {
        self.learn_penalties || !self.penalty_groups.is_empty() || self.has_terms()
    }

    /// Whether any coefficient has a bound.
    pub fn is_bounded(&self) -> bool {
        self.positive || !self.bounds.is_empty()
    }

    /// Whether the rows that are held out together are no random draw.
    pub fn has_structure(&self) -> bool {
        self.table.groups.is_some() || self.select == Some(Select::Forward)
    }

    /// How to read the table, once the options are known not to contradict each other.
    pub fn reading(&self) -> Result<ridge_table::Options> {
        let select = self.select();
        let splits = matches!(select, Some(Select::Kfold | Select::Forward));
        let from_rows = !matches!(select, Some(Select::Gcv | Select::Evidence));
        let plain = matches!(self.penalty, None | Some(Penalty::Alpha(_) | Penalty::Lambda(_)));
        for (holds, problem) in [
            (
                !self.alpha_per_target || self.score != Score::Accuracy,
                "accuracy belongs to all classes together, so it cannot go with --alpha-per-target",
            ),
            (
                self.folds.is_none() || splits,
                "--folds goes with --select kfold or --select forward",
            ),
            (
                self.table.groups.is_none() || select == Some(Select::Kfold),
                "--groups goes with --select kfold",
            ),
            (
                plain || !splits,
                "--folds and --groups can score --alpha or --lambda, but no other fixed penalty",
            ),
            (
                from_rows || !self.one_se,
                "--one-se needs held-out rows: --select loo, kfold or forward",
            ),
            (
                from_rows || self.score == Score::Mse,
                "--score needs held-out rows: --select loo, kfold or forward",
            ),
            (
                !self.learns()
                    || (self.penalty.is_none() && self.grid == Grid::auto() && !self.one_se),
                "curves and groups learn their own penalties; drop the fixed penalty, grid or --one-se",
            ),
            (
                self.table.poly.is_none() || !self.has_terms(),
                "--poly cannot go with --smooth, --interact or --kernel",
            ),
        ] {
            require(holds, || problem.into())?;
        }
        Ok(ridge_table::Options { by_time: select == Some(Select::Forward), ..self.table.clone() })
    }
}
