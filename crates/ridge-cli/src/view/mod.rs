//! Results as people and spreadsheets read them.
//!
//! `summary` lays a fit out as a `document`, which is printed as text or set in the HTML `report`.

pub mod csv;
pub mod document;
pub mod importance;
pub mod report;
pub mod scores;
pub mod summary;
