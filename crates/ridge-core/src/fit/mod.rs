//! The builder, and what a fit returns.

mod analysis;
mod builder;
mod classifier;
mod display;
mod effects;
mod groups;
mod incremental;
mod kernel;
mod model;
mod one_target;
mod predict;
mod settings;
mod standard;
mod terms;

pub use analysis::Analysis;
pub use builder::{Fitted, Ridge};
pub use classifier::{ClassWeights, Classes, Classifier, class_of};
pub(crate) use classifier::{accuracy, numbered};
pub use kernel::KernelModel;
pub use model::{Model, ModelPath};
pub use one_target::{Count, OneTarget};
pub use predict::Predictor;
pub(crate) use predict::as_row;
pub(crate) use settings::{Rule, Settings};
pub use terms::{TermModel, Terms};
