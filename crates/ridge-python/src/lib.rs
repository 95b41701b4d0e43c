//! `ridge_rs._native`: the part of the Python package that borrows arrays and calls `ridge`.
//!
//! The estimators are in `python/ridge_rs`, and `_native.pyi` there gives this module's types.

mod arrays;
mod calibration;
mod convert;
mod data;
mod fingerprint;
mod kernel;
mod labels;
mod plan;
mod results;
mod statistics;
mod table;
mod threads;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::calibration::{calibrated, calibration_from, interval_ends, intervals_from};
    #[pymodule_export]
    use crate::convert::NotConvergedError;
    #[pymodule_export]
    use crate::data::{row_weights, targets};
    #[pymodule_export]
    use crate::fingerprint::fingerprint;
    #[pymodule_export]
    use crate::kernel::{fit_kernel, predict_kernel};
    #[pymodule_export]
    use crate::labels::factorize;
    #[pymodule_export]
    use crate::plan::{Plan, merge_losses};
    #[pymodule_export]
    use crate::results::Fit;
    #[pymodule_export]
    use crate::table::{TableModel, fit_table};

    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
