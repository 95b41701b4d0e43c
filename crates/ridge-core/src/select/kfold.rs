//! Cross-validation by refitting. One pass keeps the moments of each fold, and each training set
//! is a merge of those.

use super::folds::Layout;
use super::held_out::Tally;
use super::sweep::{Lane, Sweep};
use super::{Folds, Losses, Request, Score};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::linalg::Mat;
use crate::linalg::vector::{dot, simd, smallest};
use crate::moments::{Depth, Moments};
use crate::pass::Source;
use crate::problem::{Intercept, Objective, Problem};
use crate::solver::{Case, Solution, Solver};

/// The most numbers that the folds' moments may hold together: 2 GB.
const MAX_KEPT: usize = 1 << 28;

pub(crate) struct Validation<'a> {
    /// `None` when only the moments are at hand.
    source: Option<Source<'a>>,
    layout: Layout,
    /// The moments of each cell, or none if each split is scanned on its own.
    cells: Vec<Moments>,
    depth: Depth,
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
            // Merging takes folds² steps, which for very many folds is slower than rescanning.
            Layout::Cells { ids, count, .. }
                if *count <= (source.rows() / 30).clamp(16, 1024) && count * size <= MAX_KEPT =>
            {
                Moments::scan_cells(context, source, depth, Some((ids, *count)))?
            }
            _ => Vec::new(),
        };
        Ok(Validation { source: Some(source.clone()), layout, cells, depth })
    }

    /// Each of `cells` is a fold.
    pub fn from_moments(cells: Vec<Moments>) -> Result<Self> {
        let count = cells.iter().filter(|cell| cell.count > 0).count();
        if count < 2 {
            return Err(Error::parameter(
                "the number of folds with rows",
                count as f64,
                "at least 2",
            ));
        }
        let layout = Layout::Cells { ids: [].into(), count: cells.len(), forward: false };
        Ok(Validation { source: None, layout, cells, depth: Depth::Root })
    }

    /// The moments of all the rows.
    pub fn total(&self, context: &Context) -> Result<Moments> {
        match &self.source {
            Some(source) if self.cells.is_empty() => Moments::scan(context, source, self.depth),
            _ => Ok(Moments::merged(context, &self.cells)),
        }
    }

    /// The losses of each split that holds out a row.
    pub fn losses(
        &self,
        whole: &Problem<'_>,
        (objective, solver): (&Objective, &dyn Solver),
        request: Request<'_>,
    ) -> Result<Vec<Losses>> {
        let (context, shape, splits) = (&whole.context, whole.shape(), self.layout.splits());
        let polish = solver.is_plain_ridge() && is_small_and_nearly_perfect(whole)?;
        let one = |context: &Context, split: usize| {
            let mut training = self.training(context, objective, split)?;
            (training.tolerance, training.polish) = (whole.scoring_tolerance(), polish);
            training.follows_iterative = !shape.is_direct();
            self.score(&training, solver, split, request)
        };
        // Whole rounds of splits run side by side, each on one thread; the rest share the threads.
        // A stream is not replayed twice at once, and rows held out twice are watched in order.
        let ordered =
            request.watch.is_some() || self.source.as_ref().is_some_and(Source::is_streamed);
        let flops = shape
            .side()
            .saturating_mul(shape.features)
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

    fn rows(&self, split: usize, training: bool) -> Result<Option<Source<'a>>> {
        self.source.as_ref().map(|source| self.layout.rows(source, split, training)).transpose()
    }

    fn training(
        &self,
        context: &Context,
        objective: &Objective,
        split: usize,
    ) -> Result<Problem<'a>> {
        let (rows, (_, trains_on)) = (self.rows(split, true)?, self.layout.cells(split));
        let moments = match &rows {
            Some(rows) if self.cells.is_empty() => Moments::scan(context, rows, self.depth)?,
            _ => Moments::merged(
                context,
                (0..self.cells.len()).filter(|&c| trains_on(c)).map(|c| &self.cells[c]),
            ),
        };
        if moments.count == 0 {
            return Err(Error::Empty { what: "training rows in one of the splits" });
        }
        Problem::new(context.clone(), objective, rows, moments)
    }

    fn score(
        &self,
        training: &Problem<'_>,
        solver: &dyn Solver,
        split: usize,
        request: Request<'_>,
    ) -> Result<Losses> {
        let (shape, cell) = (training.shape(), self.cells.get(self.layout.cells(split).0));
        let cases = Case::grid(shape.targets, request.alphas);
        let summed = request.watch.is_none() && matches!(request.score, Score::Mse | Score::R2);
        let few_rows = !summed || cell.is_none_or(|cell| cell.count < 4 * shape.features);
        // With more cases than features, rotating the held-out rows is cheaper than rotating back.
        if cases.len() > shape.features
            && few_rows
            && !training.polish
            && solver.is_plain_ridge()
            && !training.follows_iterative
            && training.intercept == Intercept::Free
            && let Some(rows) = self.rows(split, false)?
        {
            return score_in_basis(training, &rows, request);
        }
        let solutions = training.solve_checked(solver, &cases)?;
        if let Some(losses) = cell
            .filter(|_| summed)
            .and_then(|cell| from_moments(training, cell, &solutions, request))
        {
            return Ok(losses);
        }
        let rows = self.rows(split, false)?.ok_or(Error::NeedsRows { what: "this score" })?;
        score_solutions(training, &rows, &solutions, request)
    }
}

/// Errors a millionth of y show the last digits of the coefficients, so those are worth refining.
fn is_small_and_nearly_perfect(whole: &Problem<'_>) -> Result<bool> {
    if whole.scoring_tolerance() > whole.tolerance || whole.shape().wide || whole.source.is_none() {
        return Ok(false);
    }
    let spectrum = whole.scoring_spectrum(0.0)?;
    let totals = &whole.moments.squares[whole.shape().features..];
    let is_tiny = |(rest, total): (&f64, &f64)| *rest < 1e-12 * total;
    Ok(!spectrum.is_saturated() && spectrum.unexplained.iter().zip(totals).any(is_tiny))
}

fn coefficients(training: &Problem<'_>, solutions: &[Solution]) -> Mat {
    Mat::from_rows(
        training.shape().features,
        solutions.iter().map(|solution| &solution.coefficients),
    )
}

/// `None` if the held-out moments cannot give the sums accurately.
fn from_moments(
    training: &Problem<'_>,
    test: &Moments,
    solutions: &[Solution],
    request: Request<'_>,
) -> Option<Losses> {
    let (targets, alphas) = (test.targets(), request.alphas.len());
    let mut losses = Losses::new(request.score, targets, alphas);
    if test.count == 0 {
        return Some(losses);
    }
    let gaps = test.centre.less(&training.moments.centre);
    let (x_gaps, y_gaps) = gaps.split_at(test.features);
    let fits = solutions.iter().enumerate().map(|(k, solution)| {
        let moved = y_gaps[k / alphas] - dot(x_gaps, &solution.coefficients);
        (k / alphas, solution.mean_residual + moved)
    });
    let sums = test.squared_errors(&training.context, &coefficients(training, solutions), fits)?;
    (losses.rows, losses.weight) = (test.count, test.weight);
    losses.squares.as_mut_slice().copy_from_slice(&sums);
    losses.targets.row_mut(1).copy_from_slice(&test.squares[test.features..]);
    Some(losses)
}

/// The losses on `rows` of `solutions`, which are in the order of [`Case::grid`].
pub(crate) fn score_solutions(
    training: &Problem<'_>,
    rows: &Source<'_>,
    solutions: &[Solution],
    request: Request<'_>,
) -> Result<Losses> {
    let alphas = request.alphas.len();
    let levels: Vec<f64> = solutions.iter().map(|solution| solution.mean_residual).collect();
    let start = || (Tally::new(request, training.target_means()), Mat::default());
    let (betas, work) =
        (coefficients(training, solutions), (30 * solutions.len(), solutions.len()));
    let lanes = training.centred(rows).project(&betas, work, start, |(tally, errors), rows| {
        errors.reshape(rows.z.rows(), rows.z.cols());
        simd(
            #[inline(always)]
            || {
                for i in 0..errors.rows() {
                    let blocks =
                        errors.row_mut(i).chunks_mut(alphas).zip(rows.z.row(i).chunks(alphas));
                    for (((errors, fits), levels), y) in
                        blocks.zip(levels.chunks(alphas)).zip(rows.y.row(i))
                    {
                        errors
                            .iter_mut()
                            .zip(fits)
                            .zip(levels)
                            .for_each(|((e, fit), level)| *e = (y - fit) + level);
                    }
                }
            },
        );
        tally.begin(rows);
        tally.add(rows, errors, 0);
        tally.end(rows);
        Ok(())
    })?;
    Losses::total(lanes.into_iter().map(|(tally, _)| tally.losses))
}

fn score_in_basis(
    training: &Problem<'_>,
    rows: &Source<'_>,
    request: Request<'_>,
) -> Result<Losses> {
    let spectrum =
        training.spectrum(training.tolerance, smallest(request.alphas.iter().copied()))?;
    let (sweep, directions) =
        (Sweep::for_other_rows(training, spectrum, request), spectrum.directions(training)?);
    let lanes = training.centred(rows).project(
        &directions,
        sweep.work(),
        || sweep.lane(),
        |lane, rows| {
            sweep.score_other_rows(lane, rows);
            Ok(())
        },
    )?;
    Losses::total(lanes.into_iter().map(Lane::into_losses))
}
