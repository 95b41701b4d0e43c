//! What a fit found: the output of `ridge fit --json`, and the readable part of a model file.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// A fitted model and its figures. One that could not be computed is `None`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The number of rows used.
    pub rows: usize,
    /// Their total weight: the n of λ = α/n.
    pub weight: f64,
    /// The backend that ran.
    pub backend: String,
    /// The solver that ran.
    pub solver: String,
    /// Whether the penalty applied to standardised columns.
    pub standardized: bool,
    /// `free`, `penalized` or `none`.
    pub intercept_mode: String,
    /// How the penalty was chosen, unless it was given.
    pub selection: Option<Selection>,
    /// One linear function for each target or class. Of two classes, only the later has one.
    pub targets: Vec<Target>,
    /// The standard deviation of each feature, with divisor n.
    pub standard_deviations: IndexMap<String, f64>,
    /// The features that have a curve. Their coefficients are only its straight part.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub smoothed: Vec<String>,
    /// How well rows were predicted by fits that left them out.
    pub held_out: Option<Scores>,
}

/// How the penalty was chosen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// `loo`, `gcv`, `kfold`, `forward` or `evidence`.
    pub criterion: String,
    /// `mse`, `mae`, `r2`, `accuracy` or `log evidence`.
    pub score: String,
    /// Whether the one-standard-error rule applied.
    pub one_se: bool,
}

/// The model of one target. Under `--log-target` it gives ln y, but its errors are in y's units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// The column, or `column=class`.
    pub name: String,
    /// The penalty on the sum of squared errors.
    pub alpha: f64,
    /// The penalty on the mean squared error: α/n.
    pub lambda: f64,
    /// The intercept.
    pub intercept: f64,
    /// The effective degrees of freedom, not counting the intercept.
    pub df: Option<f64>,
    /// R² on the training rows.
    pub r2: Option<f64>,
    /// The mean squared error on the training rows.
    pub mse: Option<f64>,
    /// The cross-validated mean squared error at the chosen penalty.
    pub cv_mse: Option<f64>,
    /// σ² on the scale that was fitted, if penalties were learned or the evidence chose one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub noise_variance: Option<f64>,
    /// The penalty of each group, likewise. Where they were learned, `alpha` is 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Group>,
    /// The coefficient of each feature, in the data's own units and the encoding's order.
    pub coefficients: IndexMap<String, f64>,
}

/// Columns that share a penalty, or a term.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    /// The name that it was given, or else its columns.
    pub name: String,
    /// How many features it has.
    pub features: usize,
    /// Its penalty.
    pub alpha: f64,
    /// Its effective degrees of freedom.
    pub df: Option<f64>,
    /// Its share of the fit's variance.
    pub share: Option<f64>,
    /// For a category, the variance of a level's effect. For other columns it is that of a
    /// coefficient, per standard deviation if they were standardised.
    pub prior_variance: Option<f64>,
}

/// How well some rows were predicted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    /// For held-out rows, how they were held out, such as `leave-one-out` or `5-fold`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    /// The number of rows scored.
    pub rows: usize,
    /// The errors of each numeric target. A classifier has none.
    pub targets: Vec<Errors>,
    /// The figures of a classifier.
    #[serde(flatten)]
    pub classification: Option<Classification>,
}

impl Scores {
    /// How many times the `other`'s error this is, on the scale that was fitted: the geometric mean
    /// over the targets. For classes it is the root of the ratio of the log-losses.
    pub(crate) fn error_over(&self, other: &Scores) -> f64 {
        let mean_log = |scores: &Scores| {
            let numbers = scores
                .targets
                .iter()
                .map(|own| own.log_scale.as_ref().map_or(own.rmse, |log| log.rmse));
            let classes = scores.classification.iter().map(|own| own.log_loss.map(f64::sqrt));
            let logs = Vec::from_iter(
                numbers.chain(classes).map(|error| error.map_or(f64::INFINITY, f64::ln)),
            );
            logs.iter().sum::<f64>() / logs.len() as f64
        };
        (mean_log(self) - mean_log(other)).exp()
    }
}

/// The weighted errors of one target, in its own units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Errors {
    /// The column.
    pub name: String,
    /// The mean squared error.
    pub mse: Option<f64>,
    /// Its root.
    pub rmse: Option<f64>,
    /// The mean absolute error.
    pub mae: Option<f64>,
    /// 1 − MSE / variance, unless there is only one row. A constant target has 1 or 0.
    pub r2: Option<f64>,
    /// Under `--log-target`, the figures of ln y.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_scale: Option<LogErrors>,
    /// The largest share of the squared error that one row makes up.
    pub largest_share: Option<f64>,
    /// The share of rows inside their prediction interval, if a level was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<f64>,
    /// The rows with the largest errors, worst first. They are left out of a new model file.
    pub worst: Vec<Miss<f64>>,
}

/// The errors of a target on the scale of ln y. Rows whose y is not above 0 are left out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogErrors {
    /// The median of |predicted − observed| / observed.
    pub typical_error: Option<f64>,
    /// The root of the mean squared error.
    pub rmse: Option<f64>,
    /// 1 − MSE / variance.
    pub r2: Option<f64>,
}

/// How well classes were told apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Classification {
    /// The classes, in sort order.
    pub classes: Vec<String>,
    /// The weighted share of rows classed rightly.
    pub accuracy: f64,
    /// The mean over the classes of the share of their rows that is classed rightly.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub balanced_accuracy: Option<f64>,
    /// The area under the ROC curve. For many classes it is the mean of each against the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auc: Option<f64>,
    /// The mean of −ln p for the true class, over the classes that training saw.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_loss: Option<f64>,
    /// The same for giving each class its share of these rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline_log_loss: Option<f64>,
    /// The probability above which the later of two classes is predicted, unless that is a half.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
    /// The accuracy of always naming the commonest class.
    pub baseline: f64,
    /// That class, unless it is one that training never saw.
    pub majority: Option<String>,
    /// Counts of rows, by true class and then by predicted class. A last, extra row counts
    /// classes that training never saw, if there are any.
    pub confusion: Vec<Vec<usize>>,
    /// The rows classed wrongly by the widest margins, worst first.
    pub worst: Vec<Miss<String>>,
}

/// A row that was predicted badly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Miss<T> {
    /// Its line.
    pub line: u64,
    /// Its file, if the table has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// What the file has.
    pub observed: T,
    /// What the model gave.
    pub predicted: T,
    /// A cell of a training row that is far from the usual values of its column.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub far_cell: Option<String>,
}
