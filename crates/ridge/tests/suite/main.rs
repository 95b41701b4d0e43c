//! The library against an independent reference: the objective solved directly in extended
//! precision, a refit for each split, and published figures.

mod answers;
mod bounded;
mod classifier;
mod conjugate_gradients;
mod conventions;
mod criteria;
mod errors;
mod failures;
mod first_lines;
mod fits;
mod groups;
mod hard_cases;
mod incremental;
mod large;
mod lopsided;
mod matrices;
mod mixtures;
mod penalties;
mod properties;
mod published;
mod saved;
mod sparse;
mod statistics;
mod structured;
mod support;
mod terms;
mod validation;
