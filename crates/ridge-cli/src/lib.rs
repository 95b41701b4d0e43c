//! The model files of the `ridge` command, for Rust programs.
//!
//! `ridge fit DATA --target y -o model.json` writes one. [`ModelFile`] loads it and predicts
//! exactly what `ridge predict` would.
//!
//! ```
//! use ridge_cli::ModelFile;
//! use ridge_table::{Format, Inputs, Purpose};
//!
//! let file = ModelFile::load("tests/fixtures/model-v1.json")?;
//! let table = "tests/fixtures/flats.csv".as_ref();
//! let format = Format::default();
//! for batch in Inputs::open(table, &format, file.encoding(), Purpose::Predict, &|_, _| ())? {
//!     let rents = file.predict_batch(&batch?)?;
//!     assert_eq!((rents.rows(), rents.cols()), (12, 1));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod model_file;
pub mod summary;

pub use model_file::{LoadError, ModelFile};
