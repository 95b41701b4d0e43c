//! Matrices, the kernels that a backend supplies, and the general algebra built on them.

mod backend;
mod bands;
mod buffer;
mod context;
pub(crate) mod double;
mod eigen;
pub(crate) mod iterate;
pub(crate) mod lockstep;
pub(crate) mod low_rank;
mod mat;
pub(crate) mod memory;
pub(crate) mod minimise;
mod progress;
pub(crate) mod svd;
pub(crate) mod triangular;
pub(crate) mod vector;

pub use backend::{Backend, Write, gram_by_blocks};
pub(crate) use buffer::Buffer;
pub(crate) use context::{Context, Threads};
pub(crate) use eigen::Eigen;
pub use mat::{Mat, MatMut, MatRef};
pub use progress::{Progress, Step};

/// A factorisation that misses a fixed vector by more than this, relatively, has failed.
const PROBE_TOLERANCE: f64 = 1e-9;
