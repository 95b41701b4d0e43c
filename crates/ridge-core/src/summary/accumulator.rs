//! The public face of mergeable moments.

use serde::{Deserialize, Serialize};

use super::{Moments, Products};
use crate::error::{Error, Result, same_size};
use crate::linalg::Context;

/// An exact summary of rows in O(p²) memory, which merges, serialises and can be fitted.
///
/// It holds the R factor of the centred [X Y], so a fit from it has the accuracy of QR.
/// [`Ridge::accumulate`](crate::Ridge::accumulate) makes one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Moments", into = "Moments")]
pub struct Accumulator(pub(crate) Moments);

impl Accumulator {
    pub(crate) fn new(context: &Context, mut moments: Moments) -> Result<Self> {
        if let Products::Root(root) = &mut moments.products {
            root.compress(context)?;
        }
        Ok(Accumulator(moments))
    }

    pub(crate) fn check_matches(&self, features: usize, targets: usize) -> Result<()> {
        same_size("features, as in the rows accumulated so far", self.features(), features)?;
        same_size("targets, as in the rows accumulated so far", self.targets(), targets)
    }

    /// The number of rows with a weight above 0.
    pub fn rows(&self) -> usize {
        self.0.count
    }

    /// The number of feature columns.
    pub fn features(&self) -> usize {
        self.0.features
    }

    /// The number of target columns.
    pub fn targets(&self) -> usize {
        self.0.targets()
    }
}

impl From<Accumulator> for Moments {
    fn from(accumulator: Accumulator) -> Moments {
        accumulator.0
    }
}

impl TryFrom<Moments> for Accumulator {
    type Error = Error;

    fn try_from(moments: Moments) -> Result<Self> {
        let Moments { features, count, weight, centre, squares, products } = &moments;
        let columns = squares.len();
        let sound = matches!(products, Products::Root(root)
            if (1..columns).contains(features)
                && root.rows.cols() == columns
                && root.rest.len() == columns - features
                && [&centre.origin, &centre.offset].iter().all(|part| part.len() == columns)
                && (*count > 0) == (*weight > 0.0)
                && root.rows.is_finite()
                && squares.iter().chain(&root.rest).all(|&square| square >= 0.0));
        if sound { Ok(Accumulator(moments)) } else { Err(Error::Damaged { what: "accumulator" }) }
    }
}
