//! The figures of a classifier.

use ridge::stats::{HeldOut, Losses, Roc};
use ridge::{Mat, Score};
use ridge_core::Reservoir;

use super::worst::Worst;
use super::{Locate, finite};
use crate::decision::{Decision, Verdicts};
use crate::error::Result;
use crate::summary::Classification;

/// The name of any class that training never saw.
pub const UNSEEN: &str = "(unseen in training)";

pub struct ClassTally<'a> {
    names: &'a [String],
    decision: &'a Decision,
    /// For each true class, and then for those unseen in training: how often each was predicted.
    confusion: Vec<Vec<usize>>,
    /// Weighted means that do not depend on the order of the rows: for each true class, of being in it
    /// and of being put in it rightly, and last of −ln p.
    means: Losses,
    /// True classes and probabilities.
    sample: Reservoir,
    wrong: Worst<usize>,
}

impl<'a> ClassTally<'a> {
    pub fn new(names: &'a [String], decision: &'a Decision) -> Self {
        ClassTally {
            names,
            decision,
            confusion: vec![vec![0; names.len()]; names.len() + 1],
            means: Losses::new(&vec![0.0; 2 * names.len() + 3]),
            sample: Reservoir::for_classes(if names.len() == 2 { 1 } else { names.len() }),
            wrong: Worst::default(),
        }
    }

    pub fn add(
        &mut self,
        rows: &[usize],
        [truths, scores]: [&Mat; 2],
        weights: &[f64],
    ) -> ridge::Result<()> {
        let Verdicts { classes, probabilities } = self.decision.apply(scores);
        let mut terms = Mat::zeros(rows.len(), 2 * self.confusion.len() + 1);
        for (i, &predicted) in classes.iter().enumerate() {
            let truth = truths[(i, 0)] as usize;
            self.confusion[truth][predicted] += 1;
            let loss = probabilities.as_ref().and_then(|all| Some(-all.row(i).get(truth)?.ln()));
            terms.row_mut(i)[2 * truth..][..2]
                .copy_from_slice(&[1.0, f64::from(predicted == truth)]);
            terms[(i, 2 * self.confusion.len())] = loss.unwrap_or(0.0);
            let margin = || match scores.row(i) {
                [score] => score.abs(),
                scores => scores[predicted] - scores.get(truth).unwrap_or(&-1.0),
            };
            if predicted != truth {
                self.wrong.offer(loss.unwrap_or_else(margin), rows[i], [truth, predicted]);
            }
        }
        probabilities.iter().for_each(|all| self.sample.add(rows, [truths, all], weights));
        self.means.add(&terms, &Mat::zeros(terms.rows(), terms.cols()), weights)
    }

    pub fn finish(mut self, locate: Locate<'_>) -> Result<Classification> {
        let (known, mean) = (self.names.len(), |column| self.means.score(Score::Mae, column));
        self.confusion.pop_if(|unseen| unseen.iter().all(|&count| count == 0));
        let shares = Vec::from_iter((0..self.confusion.len()).map(|class| mean(2 * class)));
        let present = || (0..shares.len()).filter(|&class| shares[class] > 0.0);
        let majority =
            present().reduce(|a, b| if shares[b] > shares[a] { b } else { a }).unwrap_or(0);
        let seen = shares[..known].iter().sum::<f64>();
        let entropy = present()
            .filter(|&class| class < known)
            .map(|class| shares[class] * (seen / shares[class]).ln());
        let is_calibrated = |_: &f64| self.decision.is_calibrated();
        let name = |class: usize| self.names.get(class).map_or(UNSEEN, String::as_str).to_owned();
        Ok(Classification {
            classes: self.names.to_vec(),
            accuracy: present().map(|class| mean(2 * class + 1)).sum::<f64>().min(1.0),
            balanced_accuracy: average(present().map(|class| mean(2 * class + 1) / shares[class])),
            auc: self.sample.finish().and_then(|sample| auc(&sample)),
            log_loss: finite(mean(2 * known + 2) / seen).filter(is_calibrated),
            baseline_log_loss: finite(entropy.sum::<f64>() / seen).filter(is_calibrated),
            threshold: self.decision.threshold(),
            baseline: shares[majority],
            majority: self.names.get(majority).cloned(),
            confusion: self.confusion,
            worst: self.wrong.misses(locate, name)?,
        })
    }
}

fn average(values: impl Iterator<Item = f64>) -> Option<f64> {
    let values = Vec::from_iter(values);
    finite(values.iter().sum::<f64>() / values.len() as f64)
}

fn auc(HeldOut { observed, predicted, weights, .. }: &HeldOut) -> Option<f64> {
    let area = |class: usize| {
        let row = |(i, &weight)| (predicted[(i, class)], observed[(i, 0)] == class as f64, weight);
        Some(Roc::new(weights.iter().enumerate().map(row))?.area())
    };
    average((usize::from(predicted.cols() == 2)..predicted.cols()).filter_map(area))
}
