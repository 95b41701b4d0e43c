//! A sample of predicted rows, in bounded memory. The order in which they come does not show.

use std::sync::Mutex;

use super::{HeldOut, Losses};
use crate::error::Result;
use crate::linalg::Mat;
use crate::linalg::vector::{order_by, pick};

/// Keeps all the rows up to a limit, and past it a fixed random share of them.
#[derive(Clone, Debug)]
pub struct Reservoir {
    kept: Option<HeldOut>,
    most: usize,
    share: f64,
}

impl Reservoir {
    /// For the residuals of so many targets. A full one places a 95% interval to within 0.04%.
    pub fn for_numbers(targets: usize) -> Self {
        Reservoir::of((1 << 19) / targets.max(1))
    }

    /// For so many scores a row. Calibration needs some rows of each class.
    pub fn for_classes(scores: usize) -> Self {
        Reservoir::of(((1 << 21) / scores.max(1)).max(20 * scores))
    }

    fn of(rows: usize) -> Self {
        Reservoir { kept: None, most: rows.max(400), share: 1.0 }
    }

    /// Whether a row is in the fixed random sample that holds `share` of all rows.
    pub fn draws(row: usize, share: f64) -> bool {
        share >= 1.0 || fastrand::Rng::with_seed(row as u64).f64() < share
    }

    /// Adds rows, each with a number of its own and the same columns as those before.
    pub fn add(&mut self, rows: &[usize], [observed, predicted]: [&Mat; 2], weights: &[f64]) {
        let kept = self.kept.get_or_insert_with(|| HeldOut {
            rows: Vec::new(),
            weights: Vec::new(),
            observed: Mat::zeros(0, observed.cols()),
            predicted: Mat::zeros(0, predicted.cols()),
            means: Vec::new(),
        });
        for i in (0..rows.len()).filter(|&i| Reservoir::draws(rows[i], self.share)) {
            kept.rows.push(rows[i]);
            kept.weights.push(weights[i]);
            kept.observed.push_row(observed.row(i));
            kept.predicted.push_row(predicted.row(i));
        }
        while kept.rows.len() > self.most && self.share > 0.0 {
            self.share /= 2.0;
            let stays = |&i: &usize| Reservoir::draws(kept.rows[i], self.share);
            *kept = kept.pick(&Vec::from_iter((0..kept.rows.len()).filter(stays)));
        }
    }

    /// Adds all the rows that `pass` shows to its argument, from any thread.
    pub fn filled(
        self,
        pass: impl FnOnce(&(dyn Fn(&HeldOut) + Sync)) -> Result<()>,
    ) -> Result<Self> {
        let all = Mutex::new(self);
        pass(&|some| {
            let mut all = all.lock().expect("no thread panics while it holds the lock");
            all.add(&some.rows, [&some.observed, &some.predicted], &some.weights);
        })?;
        Ok(all.into_inner().expect("no thread panicked while it held the lock"))
    }

    /// Whether every row was kept.
    pub fn is_whole(&self) -> bool {
        self.share == 1.0
    }

    /// The rows in the order of their numbers, if any came.
    pub fn finish(self) -> Option<HeldOut> {
        let kept = self.kept.filter(|kept| !kept.rows.is_empty())?;
        if kept.rows.is_sorted_by(|a, b| a < b) {
            return Some(kept);
        }
        // Splits that overlap predict a row several times.
        let first = |i| kept.predicted[(i, 0)];
        let order = order_by(kept.rows.len(), &|a, b| {
            kept.rows[a].cmp(&kept.rows[b]).then_with(|| first(a).total_cmp(&first(b)))
        });
        Some(kept.pick(&order))
    }
}

impl Losses {
    /// As [`Reservoir::filled`].
    #[doc(hidden)]
    pub fn filled(
        self,
        pass: impl FnOnce(&(dyn Fn(&HeldOut) + Sync)) -> Result<()>,
    ) -> Result<Self> {
        let all = Mutex::new(Ok(self));
        pass(&|some| {
            let mut all = all.lock().expect("no thread panics while it holds the lock");
            let add = |all: &mut Losses| all.add(&some.observed, &some.predicted, &some.weights);
            if let Ok(Err(error)) = all.as_mut().map(add) {
                *all = Err(error);
            }
        })?;
        all.into_inner().expect("no thread panicked while it held the lock")
    }
}

impl HeldOut {
    pub(crate) fn pick(&self, places: &[usize]) -> HeldOut {
        HeldOut {
            rows: places.iter().map(|&i| self.rows[i]).collect(),
            weights: pick(&self.weights, places),
            observed: self.observed.pick_rows(places),
            predicted: self.predicted.pick_rows(places),
            means: self.means.clone(),
        }
    }
}
