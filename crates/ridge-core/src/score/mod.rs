//! The one tally of held-out errors, and what feeds it.

mod held_out;
mod losses;
mod reservoir;
mod roc;
mod scores;

pub use held_out::HeldOut;
pub(crate) use held_out::{
    Request, Scorer, Watch, score_adjusted, score_fits, score_moments, score_solutions,
};
pub use losses::{Losses, Score, r2};
pub use reservoir::Reservoir;
pub use roc::Roc;
pub(crate) use scores::short;
pub use scores::{Scores, counted};
