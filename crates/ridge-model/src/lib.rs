//! A table in, a model file out: what `ridge fit` does, for Rust programs.
//!
//! ```
//! use ridge_model::{ModelFile, Options};
//! use ridge_table::{Format, Inputs, Purpose};
//!
//! let table = std::path::PathBuf::from("../../data/diabetes.csv");
//! let mut options = Options { smooth: vec!["bmi".into()], ..Options::default() };
//! options.table.targets = vec!["y".into()];
//! let saved = ridge_model::fit(&[table.clone()], &options)?.to_json();
//!
//! let (file, format) = (ModelFile::from_json(saved.as_bytes())?, Format::default());
//! for batch in Inputs::open(&table, &format, file.encoding(), Purpose::Predict, &|_, _| ())? {
//!     assert_eq!(file.predict_batch(&batch?)?.rows(), 442);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Job`] takes the same steps one at a time, and keeps the notices and the statistics.

mod decision;
mod error;
mod explain;
mod file;
mod fitting;
mod options;
mod place;
pub mod summary;
mod tally;

pub use decision::{Decision, Verdicts};
pub use error::{Error, Result};
pub use explain::Explanation;
pub use file::{LoadError, ModelFile};
pub use fitting::held_out::HeldOut;
pub use fitting::path::{Coefficients, Path};
pub use fitting::statistics::{Leverage, Spread, Statistics};
pub use fitting::{Detail, Fit, Job, fit, score_name};
pub use options::{Kernel, Options, Select};
pub use place::Place;
pub use tally::{Locate, Tally, UNSEEN};
