//! The one error type.

pub(crate) use crate::cause::Array;
use crate::cause::{Flaw, Missing, Obstacle, Setting};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a fit or a prediction was refused. Rows and columns count from 0.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields hold")]
pub enum Error {
    /// A NaN or an infinity in the data.
    #[error("{array} contains {value} at row {row}, column {column}; replace it or drop the row")]
    NotFinite { array: Array, row: usize, column: usize, value: f64 },

    /// A column whose sum of squares overflows or underflows.
    #[error("the values in column {column} of {array} are too {size} to square in f64; rescale it")]
    OutOfRange { array: Array, column: usize, size: &'static str },

    /// A negative or non-finite row weight.
    #[error("the weight of row {row} is {value}; weights must be finite and not negative")]
    Weight { row: usize, value: f64 },

    /// Two sizes that must agree do not.
    #[error("{what}: expected {expected}, found {found}")]
    Shape { what: &'static str, expected: usize, found: usize },

    /// There is nothing to fit.
    #[error("there are no {what} to fit; supply at least one")]
    Empty { what: Missing },

    /// A setting outside its range.
    #[error("{name} is {value}, but must be {requirement}")]
    Parameter { name: Setting, value: f64, requirement: String },

    /// The arrays of a sparse matrix do not describe one.
    #[error("invalid sparse matrix: {0}")]
    Sparse(String),

    /// A matrix that cannot be a penalty.
    #[error("the penalty matrix {0}")]
    PenaltyMatrix(Flaw),

    /// A column that would have two penalties.
    #[error("column {column} is in penalty groups {first} and {second}; put it in only one")]
    Overlap { column: usize, first: usize, second: usize },

    /// A penalty matrix that does not fall into a part for each group.
    #[error(
        "the penalty matrix ties column {first} to column {second}, which is in another penalty \
         group; put both in one"
    )]
    Tied { first: usize, second: usize },

    /// A kernel that has no norm, or that overflows.
    #[error(
        "the kernel is not finite, or too far from positive semi-definite; standardise the \
         features, lower gamma or the degree, or use another kernel"
    )]
    Kernel,

    /// The labels hold fewer than two classes.
    #[error("a classifier needs rows of at least two classes, but the labels hold {found}")]
    Classes { found: usize },

    /// The request needs a factorisation that this solver or this data cannot give.
    #[error(
        "{what} needs a spectrum, and there is none {because}; \
         give alpha or lambda, or select by k-fold"
    )]
    NoSpectrum { what: &'static str, because: Obstacle },

    /// The request needs the rows, and only a summary of them is at hand.
    #[error("{what} needs the rows, which an accumulator does not keep; use GCV or the evidence")]
    NeedsRows { what: &'static str },

    /// The request varies one α, and there are several.
    #[error("{what} is for a single alpha, and not for penalties that are learned by group")]
    OneAlpha { what: &'static str },

    /// Two settings that do not go together.
    #[error("{what}; {remedy}")]
    Conflict { what: &'static str, remedy: &'static str },

    /// The chosen solver cannot reach the promised accuracy.
    #[error(
        "the {solver} solver cannot solve this accurately at alpha = {alpha:e}, as the columns \
         are nearly dependent; use the auto solver or a larger penalty"
    )]
    IllConditioned { solver: &'static str, alpha: f64 },

    /// An iterative solver stopped short of its tolerance.
    #[error(
        "{solver} did not converge in {iterations} iterations: the relative residual is \
         {residual:.2e}, above the tolerance {tolerance:.2e}; allow more iterations, \
         or use a larger penalty"
    )]
    NotConverged { solver: &'static str, iterations: usize, residual: f64, tolerance: f64 },

    /// A row of a partition whose leave-one-out error is lost in the rounding of the summary.
    #[error(
        "row {row} of a batch lies so far from all the others that its leave-one-out error cannot \
         be found from a summary; correct or drop the row, or select by k-fold or GCV"
    )]
    FarOut { row: usize },

    /// No α on the grid has a finite score.
    #[error("no penalty on the grid has a finite held-out score; supply more rows or fewer folds")]
    NoScore,

    /// A numerical step failed or overflowed.
    #[error("{step} gave no finite and accurate result; rescale or standardise the data")]
    Numerical { step: &'static str },

    /// The job is past a stated limit.
    #[error("{what} would be {size}, past the limit of {limit}; {remedy}")]
    TooLarge { what: &'static str, size: usize, limit: usize, remedy: &'static str },

    /// Serialised data whose parts do not fit together.
    #[error("the saved {what} is damaged: its parts do not fit together")]
    Damaged { what: &'static str },

    /// The caller's interrupt flag was raised.
    #[error("interrupted")]
    Interrupted,

    /// A source of rows, or a solver from another crate, failed.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
}

/// So that `?` works as a [`Rows`](crate::Rows) reads its file.
impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Error::Other(cause.into())
    }
}

impl From<std::num::ParseFloatError> for Error {
    fn from(cause: std::num::ParseFloatError) -> Self {
        Error::Other(cause.into())
    }
}

impl Error {
    pub(crate) fn parameter(
        name: impl Into<Setting>,
        value: f64,
        requirement: impl Into<String>,
    ) -> Self {
        Error::Parameter { name: name.into(), value, requirement: requirement.into() }
    }

    /// The same, for rows that come after so many others.
    pub(crate) fn below(mut self, rows: usize) -> Self {
        if let Error::NotFinite { row, .. } = &mut self {
            *row += rows;
        }
        self
    }

    /// Whether it is the failure of one method, so that another may still succeed.
    pub(crate) fn is_failure_of_route(&self) -> bool {
        use Error::*;
        matches!(
            self,
            Numerical { .. }
                | IllConditioned { .. }
                | NotConverged { .. }
                | TooLarge { .. }
                | NeedsRows { .. }
                | NoSpectrum { .. }
        )
    }
}

pub(crate) fn same_size(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::Shape { what, expected, found }) }
}

pub(crate) fn non_negative(name: impl Into<Setting>, value: f64) -> Result<f64> {
    if value >= 0.0 && value.is_finite() {
        return Ok(value);
    }
    Err(Error::parameter(name, value, "finite and not negative"))
}

pub(crate) fn positive(name: &str, value: f64) -> Result<f64> {
    if value > 0.0 && value.is_finite() {
        return Ok(value);
    }
    Err(Error::parameter(name, value, "finite and above 0"))
}

pub(crate) fn within_limit(
    what: &'static str,
    size: usize,
    limit: usize,
    remedy: &'static str,
) -> Result<()> {
    if size <= limit { Ok(()) } else { Err(Error::TooLarge { what, size, limit, remedy }) }
}
