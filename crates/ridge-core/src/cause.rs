//! The causes that an [`Error`](crate::Error) carries, for a program to put in its own words.

/// The setting that is out of range.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Setting {
    /// The target degrees of freedom.
    #[error("df")]
    Df,
    /// The number of folds or forward splits.
    #[error("the number of folds")]
    Folds,
    /// The number of points on a learning curve.
    #[error("the number of training sizes")]
    TrainingSizes,
    /// The number of rows, which is the data's and not the caller's to set.
    #[error("the number of rows")]
    Rows,
    /// The number of distinct values of this feature, which is the data's too.
    #[error("the number of distinct values of feature {0}")]
    Values(usize),
    /// What is named, of this feature.
    #[error("{0} of column {1}")]
    OfColumn(&'static str, usize),
    /// Any other, by its name.
    #[error("{0}")]
    Named(String),
}

impl<Name: Into<String>> From<Name> for Setting {
    fn from(name: Name) -> Self {
        Setting::Named(name.into())
    }
}

/// What there is none of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum Missing {
    #[error("rows")]
    Rows,
    #[error("rows with a non-zero weight")]
    Weight,
    #[error("training rows in one of the splits")]
    TrainingRows,
    #[error("features")]
    Features,
    #[error("targets")]
    Targets,
    #[error("splits")]
    Splits,
    #[error("penalties on the grid")]
    Penalties,
    #[error("penalised columns or groups")]
    Groups,
    #[error("coefficients")]
    Coefficients,
}

/// Why there is no spectrum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// The solver's answers are not the unconstrained minimisers.
    #[error("for a solver with bounds or an objective of its own")]
    Solver,
    /// No factorisation that is accurate for the data is affordable.
    #[error("for data this large in both directions")]
    Size,
}

/// What is wrong with a penalty matrix. Rows and columns count from 0.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum Flaw {
    #[error("has {value} at row {row}, column {column}; its entries must be finite")]
    NotFinite { row: usize, column: usize, value: f64 },
    #[error(
        "is not symmetric: row {row}, column {column} differs from its mirror image; \
         to penalise ‖Dβ‖², give DᵀD"
    )]
    NotSymmetric { row: usize, column: usize },
    #[error(
        "is not positive semi-definite: a combination that includes column {column} has a \
         negative penalty; check its signs, or build it as DᵀD"
    )]
    Indefinite { column: usize },
}

/// The array that an error points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Array {
    /// The features.
    #[error("X")]
    X,
    /// The targets.
    #[error("y")]
    Y,
}
