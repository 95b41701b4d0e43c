//! Cross-validation by refitting. One pass keeps the moments of each fold, and each training set
//! is a merge of those.

use super::Folds;
use super::folds::Layout;
use super::sweep::{Sweep, Workspace};
use crate::cause::{Missing, Setting};
use crate::design::Source;
use crate::error::{Error, Result};
use crate::linalg::Context;
use crate::linalg::vector::smallest;
use crate::objective::{Case, Form, Intercept};
use crate::plan::limits::keeps_folds;
use crate::plan::{Method, Purpose};
use crate::score::{Losses, Request, Score, score_fits, score_moments, score_solutions};
use crate::solve::{Problem, Solver};
use crate::summary::{Depth, Moments, Summary};

pub(crate) struct Validation<'a> {
    /// `None` when only the moments are at hand.
    source: Option<Source<'a>>,
    layout: Layout,
    /// The moments of each cell, or none if each split is scanned on its own.
    cells: Vec<Moments>,
    /// Those of accumulated cells before they were brought to standard form, if they were.
    given: Vec<Moments>,
    depth: Depth,
    /// The most splits that [`Validation::losses`] makes.
    pub most: usize,
}

impl<'a> Validation<'a> {
    pub fn new(
        context: &Context,
        source: &Source<'a>,
        folds: &Folds,
        depth: Depth,
    ) -> Result<Self> {
        let (layout, p) = (folds.lay_out(source)?, source.features());
        let size = (p + source.targets()) * if depth == Depth::Marginals { 3 } else { p };
        let cells = match &layout {
            Layout::Cells { ids, count, .. } if keeps_folds(source.rows(), *count, size) => {
                Moments::scan_cells(context, source, depth, (ids, *count))?
            }
            _ => Vec::new(),
        };
        Ok(Validation {
            source: Some(source.clone()),
            layout,
            cells,
            given: Vec::new(),
            depth,
            most: usize::MAX,
        })
    }

    /// Each of `cells` is a fold, or for forward `folds` a block.
    pub fn from_moments(
        context: &Context,
        form: &Form,
        mut cells: Vec<Moments>,
        folds: &Folds,
    ) -> Result<Self> {
        cells.retain(|cell| cell.count > 0);
        if cells.len() < 2 {
            return Err(Error::parameter(
                Setting::Folds,
                cells.len() as f64,
                "at least 2, not counting empty ones",
            ));
        }
        let layout =
            Layout::Cells { ids: [].into(), count: cells.len(), forward: folds.is_forward() };
        let mut given = Vec::new();
        if let Some(standard) = &form.standard {
            let converted =
                cells.iter().map(|cell| standard.moments(context, cell.clone())).collect();
            given = std::mem::replace(&mut cells, converted);
        }
        Ok(Validation { source: None, layout, cells, given, depth: Depth::Root, most: usize::MAX })
    }

    pub fn splits(&self) -> usize {
        self.layout.splits()
    }

    /// The summary of all the rows.
    pub fn total(&self, context: &Context) -> Result<Summary<'a>> {
        self.summary(context, self.source.clone(), |_| true)
    }

    /// The summary of `rows`, which are those of the cells that `takes`.
    fn summary(
        &self,
        context: &Context,
        rows: Option<Source<'a>>,
        takes: impl Fn(usize) -> bool,
    ) -> Result<Summary<'a>> {
        match rows {
            Some(rows) if self.cells.is_empty() => Summary::scan(context, rows, self.depth),
            rows => {
                let cells =
                    (0..self.cells.len()).filter(|&cell| takes(cell)).map(|cell| &self.cells[cell]);
                Summary::new(context, rows, Moments::merged(context, cells)?)
            }
        }
    }

    /// The losses of each split that holds out a row.
    pub fn losses(
        &self,
        whole: &Problem<'_>,
        (form, solver): (&Form, &dyn Solver),
        request: Request<'_>,
    ) -> Result<Vec<Losses>> {
        let (context, shape, splits) =
            (&whole.summary().context, whole.shape(), self.splits().min(self.most));
        let stage = context.threads.stage("cross-validating", splits);
        let one = |context: &Context, split: usize| {
            let training =
                match self.summary(context, self.rows(split, true)?, self.layout.cells(split).1) {
                    Err(Error::Empty { .. }) => Err(Error::Empty { what: Missing::TrainingRows }),
                    training => training,
                };
            self.score(
                &Problem::new(form.on(training?), Purpose::Fold(shape)),
                solver,
                split,
                request,
            )
            .inspect(|_| stage.advance(1))
        };
        // Whole rounds of splits run side by side, each on one thread; the rest share the threads.
        // A stream is not replayed twice at once, and rows held out twice are watched in order.
        let ordered =
            request.watch.is_some() || self.source.as_ref().is_some_and(Source::is_streamed);
        let flops = (shape.side() * shape.features)
            .saturating_mul(10 * shape.side() + 100 * request.alphas.len());
        let threads = if ordered { 1 } else { context.threads.count(flops.saturating_mul(splits)) };
        let (paired, serial) =
            (if threads > 1 { splits / threads * threads } else { 0 }, context.serial());
        let mut losses = context.threads.map(0..paired, usize::MAX, |split| one(&serial, split))?;
        for split in paired..splits {
            context.threads.check()?;
            losses.push(one(context, split)?);
        }
        losses.retain(|fold| fold.rows > 0);
        Ok(losses)
    }

    /// The training rows and the held-out rows of a split, from another `source` of the same rows.
    pub fn split<'b>(&self, source: &Source<'b>, split: usize) -> Result<[Source<'b>; 2]> {
        Ok([self.layout.rows(source, split, true)?, self.layout.rows(source, split, false)?])
    }

    fn rows(&self, split: usize, training: bool) -> Result<Option<Source<'a>>> {
        self.source.as_ref().map(|source| self.layout.rows(source, split, training)).transpose()
    }

    fn score(
        &self,
        training: &Problem<'_>,
        solver: &dyn Solver,
        split: usize,
        request: Request<'_>,
    ) -> Result<Losses> {
        let (shape, place) = (training.shape(), self.layout.cells(split).0);
        // Only the rows show how much the targets vary before a prior mean is taken from them.
        let is_hidden = request.score == Score::R2 && training.objective.standard.is_some();
        let cell = self.cells.get(place).filter(|_| !is_hidden || self.source.is_none());
        let cases = Case::grid(shape.targets, request.alphas);
        if let Some(method) = solver.method().filter(|_| shape.sparse)
            && let Some(rows) = self.rows(split, false)?.filter(|rows| rows.rows() > 0)
            && let Some(fits) = training.predict_directly(method, &cases, &rows)?
        {
            return Ok(score_fits(training.summary(), &rows, fits, request));
        }
        let summed = cell.filter(|_| !request.needs_rows()).map(|cell| cell.count);
        if matches!(solver.method(), Some(Method::Auto(_)))
            && training.objective.intercept == Intercept::Free
            && training.job.scores_in_basis(cases.len(), summed)
            && let Some(rows) = self.rows(split, false)?
        {
            match score_in_basis(training, &rows, request) {
                Err(error) if error.is_failure_of_route() => {}
                outcome => return outcome,
            }
        }
        let solutions = training.solve_checked(solver, &cases)?;
        let cell = cell.map(|cell| (cell, self.given.get(place).unwrap_or(cell)));
        if let Some(losses) =
            cell.and_then(|cell| score_moments(training.summary(), cell, &solutions, request))
        {
            return Ok(losses);
        }
        let rows = self.rows(split, false)?.ok_or(Error::NeedsRows { what: "this score" })?;
        score_solutions(training.summary(), &rows, &solutions, request)
    }
}

fn score_in_basis(
    training: &Problem<'_>,
    rows: &Source<'_>,
    request: Request<'_>,
) -> Result<Losses> {
    let spectrum =
        training.spectrum(training.job.tolerance(), smallest(request.alphas.iter().copied()))?;
    let (summary, sweep) =
        (training.summary(), Sweep::for_other_rows(training.summary(), spectrum, request));
    let score = |lane: &mut Workspace<'_>, rows: &_| {
        sweep.score_other_rows(lane, rows);
        Ok(())
    };
    let lanes = spectrum.fold_other_rows(summary, rows, sweep.work(), || sweep.lane(), score)?;
    Losses::total(lanes.into_iter().map(Workspace::into_losses))
}
