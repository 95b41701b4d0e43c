//! The builder, and what a fit returns.

mod analysis;
mod builder;
mod classifier;
mod effects;
mod groups;
mod incremental;
mod kernel;
mod model;
mod predict;
mod settings;
mod standard;
mod terms;

pub use analysis::Analysis;
pub use builder::{Fitted, Ridge};
pub use classifier::{ClassWeights, Classes, Classifier, class_of};
pub use kernel::KernelModel;
pub use model::{Model, Path};
pub(crate) use settings::{Rule, Settings};
pub use terms::{TermModel, Terms};
