//! Ridge regression: fast, and accurate without being asked.
//!
//! [`Ridge`] minimises `Σᵢ wᵢ (yᵢ − b − xᵢ·β)² + α Σⱼ aⱼ βⱼ²`. [`auto`](ridge_core::Ridge::auto)
//! chooses α by exact leave-one-out:
//!
//! ```
//! use ridge::{OneTarget, Ridge};
//!
//! let x = [[0.0, 1.0], [1.0, 0.0], [2.0, 2.0], [3.0, 1.0], [4.0, 3.0]];
//! let y = [2.1, 2.9, 7.2, 7.9, 12.0];
//! let model = Ridge::auto().standardize(true).fit(&x, &y)?;
//! println!("{model}");
//!
//! let fits: Vec<f64> = model.predict(&x)?;
//! assert_eq!(model.predict_row(&x[4])?, fits[4]);
//! assert!(model.score(&[[5.0, 2.0], [1.0, 3.0]], &[13.0, 6.1])?.r2 > 0.9);
//! println!("b = {}, alpha = {}", model.intercept(), model.alpha());
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("model.json");
//! ridge::save(&path, &model)?;
//! assert_eq!(ridge::load::<OneTarget>(&path)?, model);
//! # Ok::<(), ridge::Error>(())
//! ```
//!
//! X may be rows in arrays or `Vec`s, a [`Dense`] view of a slice, a [`Sparse`] matrix, or a
//! [backend](#backends)'s matrix. None is copied. A vector y gives a [`OneTarget`], and a matrix with
//! a column for each target a [`Model`], whose predictions are a matrix.
//!
//! To set α yourself give a [`Penalty`], or name the [`Criterion`] and the grid:
//!
//! ```
//! use ridge::{Criterion, Folds, Grid, Penalty, Ridge};
//! # let x = [[0.0, 1.0], [1.0, 0.0], [2.0, 2.0], [3.0, 1.0], [4.0, 3.0]];
//! # let y = [2.1, 2.9, 7.2, 7.9, 12.0];
//!
//! let fixed = Ridge::new(Penalty::Lambda(1e-3)).fit(&x, &y)?;
//! let folds = Criterion::KFold(Folds::shuffled(5, 0));
//! let tuned = Ridge::select(folds).grid([0.01, 0.1, 1.0]).fit(&x, &y)?;
//! let path = Ridge::path(Grid::lambda_range(0.0, 100.0, 50)).fit(&x, &y)?;
//! assert_eq!(path.models().len(), 50);
//! println!("{fixed}\n{tuned}\n{path}");
//! # Ok::<(), ridge::Error>(())
//! ```
//!
//! # Backends
//!
//! The features `faer` (the default), `nalgebra` and `ndarray` each add a library's matrices as
//! input, borrowed without a copy, and its kernels as a [`Backend`]. The two are separate choices:
//! the first enabled backend, in that order, runs unless [`backend`](ridge_core::Ridge::backend)
//! names another. Predictions come back in the input's own library.
//!
//! ```
//! # #[cfg(feature = "faer")] {
//! use ridge::{Penalty, Ridge};
//!
//! let x = faer::mat![[1.0], [2.0], [3.0]];
//! let model = Ridge::new(Penalty::Alpha(2.0)).fit(&x, &faer::col![2.0, 4.0, 6.0])?;
//! let fits: faer::Col<f64> = model.predict(&x)?;
//! assert!((fits[0] - 3.0).abs() < 1e-12);
//! # }
//! # Ok::<(), ridge::Error>(())
//! ```
//!
//! ```
//! # #[cfg(feature = "nalgebra")] {
//! use nalgebra::{DMatrix, DVector};
//! use ridge::{Nalgebra, Penalty, Ridge};
//!
//! let (x, y) = (DMatrix::from_vec(3, 1, vec![1.0, 2.0, 3.0]), DVector::from_vec(vec![2.0, 4.0, 6.0]));
//! let model = Ridge::new(Penalty::Alpha(2.0)).backend(Nalgebra).fit(&x, &y)?;
//! let fits: DVector<f64> = model.predict(&x)?;
//! assert!((fits[0] - 3.0).abs() < 1e-12);
//! # }
//! # Ok::<(), ridge::Error>(())
//! ```
//!
//! ```
//! # #[cfg(feature = "ndarray")] {
//! use ndarray::{Array1, array};
//! use ridge::{Ndarray, Penalty, Ridge};
//!
//! let x = array![[1.0], [2.0], [3.0]];
//! let model = Ridge::new(Penalty::Alpha(2.0)).backend(Ndarray).fit(&x, &array![2.0, 4.0, 6.0])?;
//! let fits: Array1<f64> = model.predict(&x)?;
//! assert!((fits[0] - 3.0).abs() < 1e-12);
//! # }
//! # Ok::<(), ridge::Error>(())
//! ```
//!
//! # Beyond the coefficients
//!
//! [`analyze`](ridge_core::Ridge::analyze) keeps the factorisation, and its [`Analysis`] gives
//! statistics on request. An [`Accumulator`] takes rows in batches, and merges and serialises.
//! Rows do not say by their type how many targets they have, so their model predicts a matrix, unless
//! you pass it to [`OneTarget::new`].
//!
//! ```
//! use ridge::{ClassWeights, Data, OneTarget, Penalty, Ridge};
//!
//! let (x, y) = ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [1.1, 1.9, 3.2, 3.9, 5.1, 5.8]);
//! let ridge = Ridge::new(Penalty::Alpha(0.5));
//!
//! let data = Data::new(&x, &y)?;
//! let analysis = ridge.analyze(&data)?;
//! let [below, above] = analysis.intervals()?.at_level(0, 0.5)?.around(3.0);
//! assert!(analysis.df()?[0] < 1.0 && analysis.r2()?[0] > 0.99 && below < above);
//!
//! let mut total = ridge.accumulate(&Data::new(&x[..2], &y[..2])?)?;
//! ridge.merge(&mut total, &ridge.accumulate(&Data::new(&x[2..], &y[2..])?)?)?;
//! let model = OneTarget::new(ridge.analyze_accumulated(&[total])?.into_model())?;
//! assert!((model.intercept() - analysis.model().intercepts[0]).abs() < 1e-12);
//!
//! let labels = ["low", "low", "low", "high", "high", "high"];
//! let classifier = ridge.fit_classifier(&x, &labels, ClassWeights::Equal)?;
//! assert_eq!(classifier.predict(&[0.0, 9.0])?, ["low", "high"]);
//! # Ok::<(), ridge::Error>(())
//! ```
//!
//! The crate's `examples/` has short programs for probabilities, curves and a file too large for
//! memory, which comes in as [`Rows`]. The [`solver`] module has bounds, conjugate gradients, and the trait for a method of
//! your own.

mod file;

use std::sync::Arc;

pub use file::{load, save};
use ridge_core::Backend;
pub use ridge_core::{
    Accumulator, Analysis, Calibrated, ClassWeights, Classifier, Criterion, Data, Dense, Error,
    Family, Folds, Grid, Intercept, Kernel, KernelModel, Mat, Model, ModelPath, OneTarget, Penalty,
    PenaltyMatrix, Result, Rows, Score, Scores, Sparse, TermModel, Terms, cause,
    polynomial_features, solver,
};
#[doc(hidden)]
pub use ridge_core::{Fitted, Predictor};
#[cfg(feature = "faer")]
pub use ridge_faer::Faer;
#[cfg(feature = "nalgebra")]
pub use ridge_nalgebra::Nalgebra;
#[cfg(feature = "ndarray")]
pub use ridge_ndarray::Ndarray;

#[cfg(not(any(feature = "faer", feature = "nalgebra", feature = "ndarray")))]
compile_error!("ridge needs a backend: enable the feature `faer`, `nalgebra` or `ndarray`");

/// What it takes to write a backend.
pub mod backend {
    pub use ridge_core::{Backend, MatMut, MatRef, Write, conformance, gram_by_blocks};
}

/// The traits and the views by which data comes in.
pub mod input {
    pub use ridge_core::{
        Classes, Count, Features, Input, Labels, Library, Many, Native, Number, One, Real,
        SparseIndex, Split, Target, class_of,
    };
}

/// How far a fit has come.
pub mod progress {
    pub use ridge_core::{Progress, Step};
}

/// What an [`Analysis`] gives.
pub mod stats {
    pub use ridge_core::{
        BayesianFit, BiasVariance, Calibration, Curve, Errors, Expansion, GroupPenalties, HeldOut,
        Hyperpriors, Interval, Intervals, LearningCurve, Losses, Posterior, PrecisionPrior, Roc,
        Selection, Term, Tradeoff,
    };
}

/// The backend that runs when none is named.
#[cfg(feature = "faer")]
pub type DefaultBackend = Faer;
/// The backend that runs when none is named.
#[cfg(all(not(feature = "faer"), feature = "nalgebra"))]
pub type DefaultBackend = Nalgebra;
/// The backend that runs when none is named.
#[cfg(all(not(any(feature = "faer", feature = "nalgebra")), feature = "ndarray"))]
pub type DefaultBackend = Ndarray;

/// The settings of a fit. Its methods are listed under [`ridge_core::Ridge`].
pub type Ridge = ridge_core::Ridge<DefaultBackend>;

/// The enabled backends, the default first.
pub fn backends() -> Vec<Arc<dyn Backend>> {
    vec![
        #[cfg(feature = "faer")]
        Arc::new(Faer),
        #[cfg(feature = "nalgebra")]
        Arc::new(Nalgebra),
        #[cfg(feature = "ndarray")]
        Arc::new(Ndarray),
    ]
}

/// The enabled backend called `faer`, `nalgebra` or `ndarray`.
pub fn backend_named(name: &str) -> Option<Arc<dyn Backend>> {
    backends().into_iter().find(|backend| backend.name() == name)
}

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/extending.md")]
struct Manual;
