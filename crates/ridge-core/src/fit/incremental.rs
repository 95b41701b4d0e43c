//! Fitting rows that arrive in batches, or lie on different machines.

use std::sync::Arc;

use super::{Analysis, Ridge, Rule};
use crate::cause::Missing;
use crate::data::Rows;
use crate::design::Source;
use crate::error::{Error, Result, same_size};
use crate::objective::Case;
use crate::score::{Losses, score_solutions};
use crate::select::{self, Criterion, Curve, Folds, Grid, Validation};
use crate::summary::{Accumulator, Depth, Moments};

impl<B> Ridge<B> {
    /// Sums up some rows, of which there may be none. Only the backend and threads matter here.
    pub fn accumulate(&self, rows: &dyn Rows) -> Result<Accumulator> {
        let context = &self.settings.context;
        Accumulator::new(context, Moments::scan(context, &Source::new(rows)?, Depth::Root)?)
    }

    /// As [`Ridge::accumulate`], apart for each of `folds` folds, in one pass.
    pub fn accumulate_folds(
        &self,
        rows: &dyn Rows,
        fold_of_row: &[u32],
        folds: usize,
    ) -> Result<Vec<Accumulator>> {
        same_size("fold numbers, one for each row", rows.rows(), fold_of_row.len())?;
        if let Some(row) = fold_of_row.iter().position(|&fold| fold as usize >= folds) {
            let (name, fold) = (format!("the fold of row {row}"), f64::from(fold_of_row[row]));
            return Err(Error::parameter(name, fold, format!("below {folds}")));
        }
        let context = &self.settings.context;
        let parts =
            Moments::scan_cells(context, &Source::new(rows)?, Depth::Root, (fold_of_row, folds))?;
        parts.into_iter().map(|part| Accumulator::new(context, part)).collect()
    }

    /// Adds the rows of `other` to `total`.
    pub fn merge(&self, total: &mut Accumulator, other: &Accumulator) -> Result<()> {
        total.check_matches(other.features(), other.targets())?;
        total.0.merge(&self.settings.context, &other.0)
    }

    /// Fits the rows of all the `parts`. Under [`Criterion::KFold`] the parts are the folds,
    /// and for [`Folds::forward`](crate::Folds::forward) the blocks, in order.
    pub fn analyze_accumulated(&self, parts: &[Accumulator]) -> Result<Analysis<'static>> {
        let (settings, problem) = self.settings.summarised(self.total_of(parts.iter())?)?;
        let rule = settings.checked_rule(problem.shape(), false)?;
        let validation = match &rule {
            Rule::Select(Criterion::KFold(folds)) => {
                let cells = parts.iter().map(|part| part.0.clone()).collect();
                Some(Validation::from_moments(&settings.context, &settings.form, cells, folds)?)
            }
            _ => None,
        };
        settings.finish(problem, &rule, validation)
    }

    /// The leave-one-out losses of `rows`, which are some of those in `total`, at each α.
    pub fn leave_one_out_losses(
        &self,
        total: &Accumulator,
        alphas: &[f64],
        rows: &dyn Rows,
    ) -> Result<Losses> {
        total.check_matches(rows.features(), rows.targets())?;
        Grid::alphas(alphas.iter().copied()).check()?;
        let (settings, problem) = self.settings.summarised(total.0.clone())?;
        let rows = settings.converted(Source::new(rows)?)?;
        select::leave_one_out_part(&problem, settings.choice.request(alphas), (&rows, 0.0))
    }

    /// Chooses α by leave-one-out. `second_pass` is given a grid, and must return the merged
    /// [`Ridge::leave_one_out_losses`] of all the rows in `total`. It runs again if the grid widens.
    pub fn analyze_leave_one_out(
        &self,
        total: &Accumulator,
        mut second_pass: impl FnMut(&[f64]) -> Result<Losses>,
    ) -> Result<Analysis<'static>> {
        let settings = self.clone().criterion(Criterion::LeaveOneOut).settings;
        settings.require_one_alpha("a second pass")?;
        let (settings, problem) = settings.summarised(total.0.clone())?;
        settings.checked_rule(problem.shape(), true)?;
        let selection =
            select::choose(&problem, &Criterion::LeaveOneOut, &settings.choice, |request| {
                let losses = second_pass(request.alphas)?;
                losses.check(request.score, total.targets(), request.alphas.len())?;
                same_size(
                    "rows in the second pass, as in the first",
                    total.rows(),
                    losses.rows + losses.unscored,
                )?;
                Ok(Curve::from_rows(&problem.objective, request, &losses))
            })?;
        settings.solve_chosen(problem, selection, None)
    }

    /// The held-out losses of `rows`, which are some of those in `folds`, at each α: for each fold,
    /// unless none of `rows` is in it. Accuracy and the absolute error need this second pass.
    pub fn fold_losses(
        &self,
        folds: &[Accumulator],
        alphas: &[f64],
        rows: &dyn Rows,
        fold_of_row: &[u32],
    ) -> Result<Vec<Option<Losses>>> {
        same_size("fold numbers, one for each row", rows.rows(), fold_of_row.len())?;
        Grid::alphas(alphas.iter().copied()).check()?;
        let (settings, _) = self.settings.summarised(self.total_of(folds.iter())?)?;
        folds[0].check_matches(rows.features(), rows.targets())?;
        let (source, ids) =
            (settings.converted(Source::new(rows)?)?, Arc::<[u32]>::from(fold_of_row));
        let request = settings.choice.request(alphas);
        let one = |(fold, own): (usize, &Accumulator)| {
            if !ids.contains(&(fold as u32)) {
                return Ok(None);
            }
            let (ids, others) = (ids.clone(), folds[..fold].iter().chain(&folds[fold + 1..]));
            let held_out = source.subset(move |row| f64::from(ids[row] as usize == fold))?;
            let (training, cases) =
                (settings.summarised(self.total_of(others)?)?.1, Case::grid(own.targets(), alphas));
            let solutions = training.solve_checked(&*self.settings.solver, &cases)?;
            score_solutions(training.summary(), &held_out, &solutions, request).map(Some)
        };
        folds.iter().enumerate().map(one).collect()
    }

    /// Chooses α by k-fold cross-validation. `second_pass` is given a grid, and must return the
    /// [`Ridge::fold_losses`] of all the rows, merged fold by fold. It runs again if the grid widens.
    pub fn analyze_folds(
        &self,
        folds: &[Accumulator],
        mut second_pass: impl FnMut(&[f64]) -> Result<Vec<Option<Losses>>>,
    ) -> Result<Analysis<'static>> {
        let criterion = Criterion::KFold(Folds::custom(Vec::new()));
        let settings = self.clone().criterion(criterion.clone()).settings;
        settings.require_one_alpha("a second pass")?;
        let (settings, problem) = settings.summarised(self.total_of(folds.iter())?)?;
        settings.checked_rule(problem.shape(), true)?;
        let selection = select::choose(&problem, &criterion, &settings.choice, |request| {
            let (losses, shape) =
                (second_pass(request.alphas)?.into_iter().flatten(), problem.shape());
            let losses = Vec::from_iter(losses.filter(|fold| fold.rows > 0));
            let check =
                |fold: &Losses| fold.check(request.score, shape.targets, request.alphas.len());
            losses.iter().try_for_each(check)?;
            let [first, second] =
                [folds.iter().map(Accumulator::rows).sum(), losses.iter().map(Losses::rows).sum()];
            same_size("rows in the second pass, as in the first", first, second)?;
            Curve::from_folds(&problem.objective, request, &losses, settings.choice.average_folds)
        })?;
        settings.solve_chosen(problem, selection, None)
    }

    fn total_of<'a>(
        &self,
        parts: impl Iterator<Item = &'a Accumulator> + Clone,
    ) -> Result<Moments> {
        let first = parts.clone().next().ok_or(Error::Empty { what: Missing::Rows })?;
        parts.clone().try_for_each(|part| first.check_matches(part.features(), part.targets()))?;
        Moments::merged(&self.settings.context, parts.map(|part| &part.0))
    }
}
