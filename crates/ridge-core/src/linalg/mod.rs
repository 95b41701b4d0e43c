//! Matrices, the kernels that a backend supplies, and the general algebra built on them.

mod backend;
mod bands;
mod buffer;
pub(crate) mod double;
pub(crate) mod low_rank;
mod mat;
pub(crate) mod memory;
pub(crate) mod orthogonal;
pub(crate) mod triangular;
pub(crate) mod vector;

pub use backend::{Backend, Write, gram_by_blocks};
pub(crate) use buffer::Buffer;
pub use mat::{Mat, MatMut, MatRef};
