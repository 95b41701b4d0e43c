//! Tables, read through the public interface and compared with the values written into them.

mod columns;
mod formats;
mod large;
mod layouts;
mod numbers;
mod prediction;
mod reference;
mod support;
