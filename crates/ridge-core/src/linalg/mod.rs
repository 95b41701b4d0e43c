//! Matrices, and the kernels that a backend supplies.

mod mat;

pub use mat::{Mat, MatMut, MatRef};
