//! Files in, numeric panels out.
//!
//! [`Training::read`] turns a table into rows that `ridge-core` can fit, and into an [`Encoding`]
//! to keep with the model. [`Inputs`] applies that encoding to a new table, a batch at a time.
//! Nothing is printed: both return notices and report to a [`Progress`] callback.
//!
//! ```
//! use ridge_table::{Options, Training};
//!
//! let file = tempfile::NamedTempFile::new()?;
//! std::fs::write(&file, "size;garden;price\n50,5;no;100\n80;yes;190\n")?;
//! let options = Options { targets: vec!["price".into()], ..Options::default() };
//! let table = Training::read(file.path(), &options, &|_, _| ())?;
//! assert_eq!(table.encoding().feature_names(), ["size", "garden=yes"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod calendar;
mod cell;
mod encoder;
mod encoding;
mod error;
mod inputs;
mod names;
mod options;
mod parse;
mod source;
mod training;
mod usual;

pub use encoding::{Encoding, Kind, Part};
pub use error::{Error, Result};
pub use inputs::{Batch, Inputs, Purpose};
pub use options::{DateOrder, Decimal, Format, Missing, Options, Progress};
pub use source::{Cells, Frame};
pub use training::Training;
