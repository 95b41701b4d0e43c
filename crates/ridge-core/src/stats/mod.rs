//! The statistics of a fit, as methods of [`Analysis`](crate::Analysis).

mod calibration;
mod curves;
mod goodness;
mod hyperpriors;
mod intervals;
mod learning;
mod posterior;
mod sampling;

pub use calibration::{Calibrated, Calibration};
pub use curves::Curve;
pub use hyperpriors::{BayesianFit, Hyperpriors, PrecisionPrior};
pub use intervals::{Interval, Intervals};
pub use learning::{Errors, LearningCurve};
pub use posterior::Posterior;
pub use sampling::{BiasVariance, Tradeoff};
