//! Ridge regression: fast, and accurate without being asked.
//!
//! [`Ridge`] minimises `Σᵢ wᵢ (yᵢ − b − xᵢ·β)² + α Σⱼ aⱼ βⱼ²`. Give it a [`Penalty`], or let a
//! [`Criterion`] choose one:
//!
//! ```
//! use ridge::{Criterion, Dense, Grid, Penalty, Ridge};
//!
//! let values = [0.0, 1.0, 1.0, 0.0, 2.0, 2.0, 3.0, 1.0, 4.0, 3.0];
//! let x = Dense::row_major(&values, 5, 2)?;
//! let y = [2.1, 2.9, 7.2, 7.9, 12.0];
//!
//! let model = Ridge::new(Penalty::Lambda(1e-3)).fit(&x, &y)?;
//! assert!((model.predict(&x)?[(4, 0)] - 12.0).abs() < 0.1);
//!
//! let tuned = Ridge::select(Criterion::LeaveOneOut).standardize(true).fit(&x, &y)?;
//! println!("alpha = {}, lambda = {}", tuned.alphas[0], tuned.lambdas()[0]);
//!
//! let path = Ridge::path(Grid::lambda_range(0.0, 100.0, 50)).fit(&x, &y)?;
//! assert_eq!(path.models().len(), 50);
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
//! let fits: faer::Mat<f64> = model.predict(&x)?;
//! assert!((fits[(0, 0)] - 3.0).abs() < 1e-12);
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
//! let fits: DMatrix<f64> = model.predict(&x)?;
//! assert!((fits[(0, 0)] - 3.0).abs() < 1e-12);
//! # }
//! # Ok::<(), ridge::Error>(())
//! ```
//!
//! ```
//! # #[cfg(feature = "ndarray")] {
//! use ndarray::{Array2, array};
//! use ridge::{Ndarray, Penalty, Ridge};
//!
//! let x = array![[1.0], [2.0], [3.0]];
//! let model = Ridge::new(Penalty::Alpha(2.0)).backend(Ndarray).fit(&x, &array![2.0, 4.0, 6.0])?;
//! let fits: Array2<f64> = model.predict(&x)?;
//! assert!((fits[(0, 0)] - 3.0).abs() < 1e-12);
//! # }
//! # Ok::<(), ridge::Error>(())
//! ```
//!
//! # Beyond the coefficients
//!
//! [`analyze`](ridge_core::Ridge::analyze) keeps the factorisation, and its [`Analysis`] gives
//! statistics on request. An [`Accumulator`] takes rows in batches, and merges and serialises.
//!
//! ```
//! use ridge::{ClassWeights, Data, Penalty, Ridge};
//!
//! let (x, y) = ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [1.1, 1.9, 3.2, 3.9, 5.1, 5.8]);
//! let ridge = Ridge::new(Penalty::Alpha(0.5));
//!
//! let data = Data::new(&x, &y)?;
//! let analysis = ridge.analyze(&data)?;
//! let (below, above) = analysis.intervals()?.bounds(0, 0.5)?;
//! assert!(analysis.df()?[0] < 1.0 && analysis.r2()?[0] > 0.99 && below < above);
//!
//! let mut total = ridge.accumulate(&Data::new(&x[..2], &y[..2])?)?;
//! ridge.merge(&mut total, &ridge.accumulate(&Data::new(&x[2..], &y[2..])?)?)?;
//! let model = ridge.analyze_accumulated(&[total])?.into_model();
//! assert!((model.intercepts[0] - analysis.model().intercepts[0]).abs() < 1e-12);
//!
//! let labels = ["low", "low", "low", "high", "high", "high"];
//! let classifier = ridge.fit_classifier(&x, &labels, ClassWeights::Equal)?;
//! assert_eq!(classifier.predict(&[0.0, 9.0])?, ["low", "high"]);
//! # Ok::<(), ridge::Error>(())
//! ```
//!
//! Sparse matrices come in as [`Sparse`], and files or anything else that can be replayed as
//! [`Rows`]. The [`solver`] module has bounds, conjugate gradients, and the trait for a method of
//! your own.

use std::sync::Arc;

pub use ridge_core::*;
#[cfg(feature = "faer")]
pub use ridge_faer::Faer;
#[cfg(feature = "nalgebra")]
pub use ridge_nalgebra::Nalgebra;
#[cfg(feature = "ndarray")]
pub use ridge_ndarray::Ndarray;

#[cfg(not(any(feature = "faer", feature = "nalgebra", feature = "ndarray")))]
compile_error!("ridge needs a backend: enable the feature `faer`, `nalgebra` or `ndarray`");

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
