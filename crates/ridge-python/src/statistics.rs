//! What `summary`, `predict_interval` and `predict_proba` need, from one held-out pass.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use ridge::stats::{HeldOut, Intervals, Losses};
use ridge::{Analysis, Error, Score};
use ridge_core::Reservoir;

use crate::calibration;
use crate::convert::to_bytes;

/// k-fold leaves no spectrum of all the rows. One for the df alone is made up to this side.
const CHEAP_SIDE: usize = 300;

/// What is wanted of the held-out rows.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Intervals,
    Accuracy,
    Probabilities { by_label: bool },
}

pub struct Statistics {
    figures: [(&'static str, Option<Vec<f64>>); 8],
    counts: [(&'static str, usize); 2],
    accuracy: Option<f64>,
    is_nested: bool,
    intervals: Option<Vec<u8>>,
    odds: Option<Vec<u8>>,
}

/// `None` for a figure that this kind of fit does not have.
fn optional<T>(figure: ridge::Result<T>) -> ridge::Result<Option<T>> {
    match figure {
        Err(Error::NoSpectrum { .. } | Error::NeedsRows { .. } | Error::NoScore) => Ok(None),
        other => other.map(Some),
    }
}

/// The losses, and for intervals or probabilities a sample of the rows.
fn held_out(analysis: &Analysis<'_>, wanted: Wanted) -> ridge::Result<(Losses, Option<HeldOut>)> {
    let means = analysis.target_means();
    let mut sample = None;
    let losses = Losses::new(means).filled(|tally| {
        let (reservoir, by_scores) = match wanted {
            Wanted::Accuracy => return analysis.held_out(tally),
            Wanted::Intervals => (Reservoir::for_numbers(means.len()), false),
            Wanted::Probabilities { .. } => (Reservoir::for_classes(means.len()), true),
        };
        let filled = reservoir.filled(|keep| {
            let both = |some: &HeldOut| [tally, keep].iter().for_each(|visit| visit(some));
            if by_scores { analysis.held_out_scores(both) } else { analysis.held_out(both) }
        });
        filled.map(|reservoir| sample = reservoir.finish())
    })?;
    if losses.rows() > 0 { Ok((losses, sample)) } else { Err(Error::NoScore) }
}

impl Statistics {
    /// If it `economizes`, it takes a fraction of the fit's time.
    pub fn of(
        analysis: &mut Analysis<'_>,
        wanted: Wanted,
        economizes: bool,
    ) -> ridge::Result<Self> {
        let by_folds =
            analysis.model().selection.as_ref().is_some_and(|own| own.criterion == "kfold");
        // Probabilities need every row of a rare class.
        if economizes && !matches!(wanted, Wanted::Probabilities { .. }) {
            analysis.economize(wanted == Wanted::Intervals);
        }
        let pass = match held_out(analysis, wanted) {
            Err(Error::FarOut { .. }) => {
                analysis.economize(false);
                held_out(analysis, wanted)
            }
            pass => pass,
        };
        let ((losses, sample), model) = (optional(pass)?.unzip(), analysis.model());
        let (variances, targets) = (analysis.target_variances(), 0..model.alphas.len());
        let r2 = |mse: &[f64]| {
            mse.iter().zip(&variances).map(|(&mse, &own)| ridge_core::r2(mse, own)).collect()
        };
        let score = |score| {
            losses.as_ref().map(|all| targets.clone().map(|t| all.score(score, t)).collect())
        };
        // Leave-one-out has scored every row already.
        let (held_out_mse, held_out_r2, scored) = match &model.selection {
            Some(found) if found.criterion == "loo" => {
                let mse = Vec::from_iter(targets.clone().map(|t| found.mse[(t, found.chosen[t])]));
                (Some(mse.clone()), Some(r2(&mse)), model.rows - found.unscored_rows)
            }
            _ => (score(Score::Mse), score(Score::R2), losses.as_ref().map_or(0, Losses::rows)),
        };
        let is_dear =
            economizes && by_folds && model.rows.min(model.coefficients.cols()) > CHEAP_SIDE;
        let (mse, mut intervals, mut odds) = (analysis.mse()?, None, None);
        match (wanted, &sample.flatten()) {
            (Wanted::Intervals, Some(rows)) => {
                intervals =
                    Some(to_bytes(&Intervals::from_predictions(&rows.observed, &rows.predicted)?)?);
            }
            (Wanted::Probabilities { by_label }, Some(rows)) => {
                odds = Some(calibration::fit(
                    [&rows.observed, &rows.predicted],
                    &rows.weights,
                    by_label,
                )?);
            }
            _ => {}
        }
        Ok(Statistics {
            figures: [
                ("df", if is_dear { None } else { optional(analysis.df())? }),
                ("r2", Some(r2(&mse))),
                ("mse", Some(mse)),
                ("scales", Some(analysis.feature_scales())),
                ("held_out_mse", held_out_mse),
                ("held_out_r2", held_out_r2),
                ("lambdas", Some(model.lambdas())),
                ("alphas", Some(model.alphas.clone())),
            ],
            counts: [("rows", model.rows), ("held_out_rows", scored)],
            accuracy: losses.as_ref().map(|losses| losses.score(Score::Accuracy, 0)),
            is_nested: analysis.is_nested(),
            intervals,
            odds,
        })
    }

    pub fn into_dict(self, py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
        let out = PyDict::new(py);
        for (name, values) in self.figures {
            out.set_item(name, values.map(|values| values.into_pyarray(py)))?;
        }
        self.counts.into_iter().try_for_each(|(name, count)| out.set_item(name, count))?;
        out.set_item("nested", self.is_nested)?;
        out.set_item("accuracy", self.accuracy)?;
        out.set_item("intervals", self.intervals)?;
        out.set_item("odds", self.odds)?;
        Ok(out)
    }
}
