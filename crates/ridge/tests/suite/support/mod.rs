//! What the topics share: data, an independent reference, routes and comparisons.

mod case;
mod check;
mod exact;
mod exceptions;
mod files;
mod kinds;
mod quad;
mod reference;
mod routes;
mod spy;

pub use case::*;
pub use check::*;
pub use exact::*;
pub use files::*;
pub use kinds::*;
pub use quad::*;
pub use reference::*;
pub use routes::*;
pub use spy::*;
