//! Tests that run the real binary.

mod answers;
mod curves;
mod docs;
mod errors;
mod files;
mod fit;
mod penalties;
mod pictures;
mod predict;
mod published;
mod reference;
mod saved;
mod support;
mod tables;
