//! Tables, read through the public interface and compared with the values written into them.

mod columns;
mod files;
mod formats;
mod large;
mod layouts;
mod names;
mod numbers;
mod parquet;
mod prediction;
mod reference;
mod support;
mod svmlight;
mod workbooks;
