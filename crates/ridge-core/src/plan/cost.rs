//! What sparse work costs, in the flops of a matrix product that would take as long.

use crate::linalg::lockstep::LANES;
use crate::summary::Shape;

/// A scattered multiplication and addition.
const SCATTERED: f64 = 100.0;
/// An eigendecomposition, over the cube of its side.
const EIGEN: f64 = 14.0;
/// Few iterations end in under this many steps, so a smaller budget is not worth spending.
const LEAST_STEPS: f64 = 30.0;
/// The values of α that an automatic search without a spectrum tries.
const SEARCHED_ALPHAS: usize = 20;
/// Leave-one-out by elimination may take this for each α, as 3,000 columns left over do, or else
/// this many steps of an iteration, as its share of k-fold would.
const AFFORDABLE: (f64, f64) = (4e10, 30.0);

impl Shape {
    /// The cost of one factorisation by elimination, and of the leverages with it.
    pub(super) fn elimination(&self) -> Option<(f64, f64)> {
        let (rest, pairs) =
            self.indicators.map(|z| ((self.features - z.len() + 1) as f64, z.pairs as f64))?;
        let (dense, scattered) = (rest.powi(2) * (rest / 3.0 + 5.0 * SCATTERED), SCATTERED * pairs);
        Some((dense + scattered / 2.0, 3.5 * dense + 2.0 * scattered))
    }

    /// Whether leave-one-out at so many `alphas` is better done by eliminating the indicators than
    /// from a spectrum, or where there is none, affordable at all.
    pub(crate) fn eliminates_at(&self, alphas: usize) -> bool {
        let (side, rows) = (self.side() as f64, self.rows as f64);
        let spectrum = EIGEN * side.powi(3) + rows * side * (SCATTERED + 4.0 * alphas as f64);
        self.elimination().is_some_and(|(_, each)| match self.is_direct() {
            true => !self.is_small() && alphas as f64 * each < spectrum,
            false => each <= AFFORDABLE.0.max(AFFORDABLE.1 * self.step(LANES)),
        })
    }

    /// The same, for a search.
    pub(crate) fn eliminates(&self) -> bool {
        self.eliminates_at(SEARCHED_ALPHAS)
    }

    /// XᵀX of tall rows, by outer products or from dense panels. That of XXᵀ is small beside the rest.
    fn gram(&self) -> f64 {
        let (stored, features) = (self.stored as f64, self.features as f64);
        f64::from(!self.wide)
            * self.rows as f64
            * (SCATTERED / 2.0 * stored.powi(2)).min(features.powi(2))
    }

    /// One step of an iteration on a block of so many `lanes`.
    fn step(&self, lanes: usize) -> f64 {
        let octets = lanes.min(LANES).div_ceil(8) as f64;
        SCATTERED * (self.rows * self.stored + 4 * self.side()) as f64 * (0.8 + 0.7 * octets)
    }

    /// The steps of conjugate gradients that take as long as factoring, if they are enough to try.
    /// They are those of all the blocks where the cases go `together`, and otherwise of each case.
    pub(super) fn steps_worth_factoring(
        &self,
        (cases, alphas): (usize, usize),
        together: bool,
    ) -> Option<usize> {
        let (side, alphas) = (self.side() as f64, alphas as f64);
        let factoring = match self.elimination().filter(|_| self.eliminates()) {
            Some((each, _)) => alphas * each,
            None => {
                self.gram() / alphas
                    + side.powi(2) * (5.0 * SCATTERED + side * (alphas / 3.0).min(EIGEN))
            }
        };
        // Wide folds that iterate are scored without the coefficients of each α.
        let spared =
            usize::from(self.wide && together) * cases.saturating_sub(self.targets).min(self.rows);
        let factoring = factoring + SCATTERED * (spared * self.features) as f64;
        let lanes = if self.wide { self.targets } else { cases };
        let (steps, runs) = match together {
            true => (factoring / self.step(lanes), lanes.div_ceil(LANES)),
            false => (
                factoring
                    / (SCATTERED * ((self.rows * self.stored + self.features) * cases) as f64),
                1,
            ),
        };
        (self.sparse && !self.is_small() && steps >= LEAST_STEPS * runs as f64)
            .then_some(steps as usize)
    }
}
