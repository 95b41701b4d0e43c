//! Ridge regression, independent of any linear-algebra library.

mod data;
mod error;
mod linalg;

pub use data::*;
pub use error::{Array, Error, Result};
pub use linalg::{Mat, MatMut, MatRef};
