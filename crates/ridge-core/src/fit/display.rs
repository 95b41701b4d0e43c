//! Models in a few lines, for a person.

use std::fmt::{Display, Formatter, Result};

use super::{Classifier, KernelModel, Model, ModelPath, OneTarget, Predictor, TermModel};
use crate::linalg::vector::norm;
use crate::score::{counted, short};

/// The most coefficients, targets or penalties that are listed.
const SHOWN: usize = 12;

fn listed(items: impl ExactSizeIterator<Item = String>, separator: &str) -> String {
    let more = items.len().checked_sub(SHOWN).filter(|&more| more > 0);
    let more = more.map(|more| format!("and {more} more"));
    Vec::from_iter(items.take(SHOWN).chain(more)).join(separator)
}

/// A block for each target, under the heading that `name` gives it.
fn blocks(model: &Model, name: impl Fn(usize) -> Option<String>) -> String {
    let chosen = model.selection.as_ref().map(|own| format!(", chosen by {}", own.criterion));
    let block = |(t, (beta, intercept)): (usize, (&[f64], &f64))| {
        let alphas = model.groups.as_ref().map_or(&model.alphas[t..=t], |own| own.alphas.row(t));
        let [alphas, beta] = [alphas, beta].map(|all| listed(all.iter().copied().map(short), ", "));
        format!(
            "{}  alpha         {alphas}{}\n  intercept     {}\n  coefficients  {beta}",
            name(t).map_or(String::new(), |name| name + "\n"),
            chosen.as_deref().unwrap_or_default(),
            short(*intercept),
        )
    };
    let targets = model.coefficients.iter_rows().zip(&model.intercepts).take(model.alphas.len());
    listed(targets.enumerate().map(block), "\n")
}

fn regression(out: &mut Formatter<'_>, model: &Model, columns: &str) -> Result {
    let name = |t| (model.intercepts.len() > 1).then(|| format!("Target {t}"));
    write!(out, "Ridge regression: {} rows, {columns}\n{}", model.rows, blocks(model, name))
}

impl Display for Model {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        regression(out, self, &counted(self.coefficients.cols(), "feature"))
    }
}

impl Display for TermModel {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let (features, terms) = (self.expansion.features(), self.expansion.terms().count());
        regression(
            out,
            &self.model,
            &format!("{} and {}", counted(features, "feature"), counted(terms, "term")),
        )
    }
}

impl Display for KernelModel {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let (centres, gamma) = (self.rows.len(), short(self.gamma));
        regression(out, &self.model, &format!("{centres} centres of a kernel with gamma {gamma}"))
    }
}

impl<M: Display> Display for OneTarget<M> {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        M::fmt(self, out)
    }
}

impl<Label: Display> Display for Classifier<Label> {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let Classifier { labels, model } = self;
        let first = labels.len().saturating_sub(model.intercepts.len());
        let blocks = blocks(model, |t| Some(format!("Score of {}", labels.get(first + t)?)));
        let (rows, features, classes) =
            (model.rows, counted(model.coefficients.cols(), "feature"), labels.len());
        write!(out, "Ridge classifier: {rows} rows, {features}, {classes} classes\n{blocks}")
    }
}

/// Evenly spaced models, with the first and the last.
impl<M: Predictor> Display for ModelPath<M> {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let (count, shown) = (self.models.len(), self.models.len().min(SHOWN));
        write!(
            out,
            "Ridge path: {count} penalties\n{:>14}{:>14}{:>14}",
            "alpha", "lambda", "norm"
        )?;
        for k in 0..shown {
            let model = self.models[k * (count - 1) / (shown - 1).max(1)].linear();
            let figures =
                [model.alphas[0], model.lambdas()[0], norm(model.coefficients.as_slice())];
            write!(out, "\n{}", figures.map(|figure| format!("{:>14}", short(figure))).concat())?;
        }
        Ok(())
    }
}
