//! The entry point: settings first, then a fit.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::{Analysis, Count, Model, ModelPath, Rule, Settings};
use crate::data::{Data, Input, Library, Rows, Target, weights_column};
use crate::design::Source;
use crate::error::Result;
use crate::linalg::{Backend, Context, Mat};
use crate::objective::{Intercept, PenaltyMatrix};
use crate::score::Score;
use crate::select::{Criterion, Grid, Penalty};
use crate::solve::{Auto, Bounded, Solver};

/// The settings of a ridge regression, which minimises over b and β
///
/// ```text
/// Σᵢ wᵢ (yᵢ − b − xᵢ·β)²  +  α (β − m)ᵀ A (β − m)
/// ```
///
/// By default A is the identity and m is 0.
///
/// `B` is the backend that runs unless [`Ridge::backend`] names another, and `Output` is what a
/// fit returns: a [`Model`], or a [`ModelPath`] of them.
pub struct Ridge<B, Output = Model> {
    pub(crate) settings: Settings,
    types: PhantomData<fn() -> (B, Output)>,
}

impl<B, Output> Clone for Ridge<B, Output> {
    fn clone(&self) -> Self {
        Ridge { settings: self.settings.clone(), types: PhantomData }
    }
}

/// The same as [`Ridge::auto`].
impl<B: Backend + Default + 'static> Default for Ridge<B> {
    fn default() -> Self {
        Self::auto()
    }
}

impl<B, Output> fmt::Debug for Ridge<B, Output> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings { context, form, solver, rule, choice, .. } = &self.settings;
        out.debug_struct("Ridge")
            .field("penalty", rule)
            .field("grid", &choice.grid)
            .field("score", &choice.score)
            .field("intercept", &form.intercept)
            .field("standardize", &form.standardize)
            .field("solver", &solver.name())
            .field("backend", &context.backend.name())
            .finish_non_exhaustive()
    }
}

impl<B: Backend + Default + 'static> Ridge<B> {
    /// Fits at a fixed penalty.
    pub fn new(penalty: Penalty) -> Self {
        Self::auto().penalty(penalty)
    }

    /// Chooses the penalty by `criterion`.
    pub fn select(criterion: Criterion) -> Self {
        Self::auto().criterion(criterion)
    }

    /// Chooses the penalty by exact leave-one-out. Where there is no spectrum (bounds, or data
    /// that is large in both directions) it uses 5-fold, and on an accumulator GCV.
    pub fn auto() -> Self {
        let settings = Settings {
            context: Context { backend: Arc::new(B::default()), threads: Default::default() },
            form: Default::default(),
            solver: Arc::new(Auto),
            rule: Rule::Auto,
            groups: None,
            choice: Default::default(),
            replaced: Default::default(),
            seed: 0,
        };
        Ridge { settings, types: PhantomData }
    }

    /// Fits at every penalty of `grid`, from one factorisation.
    pub fn path(grid: impl Into<Grid>) -> Ridge<B, ModelPath> {
        Self::auto().into_path(grid)
    }
}

impl<B, Output> Ridge<B, Output> {
    /// How the intercept is treated. The default is [`Intercept::Free`].
    pub fn intercept(mut self, intercept: Intercept) -> Self {
        self.settings.form.intercept = intercept;
        self
    }

    /// Multiplies each aⱼ by its column's variance, which is the same as fitting standardised
    /// columns. Coefficients still come back in the data's own units. Off by default.
    pub fn standardize(mut self, standardize: bool) -> Self {
        self.settings.form.standardize = standardize;
        self
    }

    /// The aⱼ, one for each feature. 0 leaves a column unpenalised. The default is all ones.
    pub fn penalty_factors(mut self, factors: Vec<f64>) -> Self {
        self.settings.form.factors = Some(factors);
        self
    }

    /// Runs of columns, such as the indicators of one category, that are standardised by one
    /// shared scale: the root of their summed variances.
    pub fn scale_groups(mut self, groups: Vec<Range<usize>>) -> Self {
        self.settings.form.scale_groups = groups;
        self
    }

    /// A, in place of the identity. With S as the diagonal of the aⱼ, the penalty uses S½AS½, and
    /// folds keep the scales of all the rows.
    pub fn penalty_matrix(mut self, matrix: PenaltyMatrix) -> Self {
        self.settings.form.matrix = Some(matrix);
        self
    }

    /// m, which the coefficients shrink toward: a value for each feature, in the data's own units.
    pub fn prior_mean(self, mean: Vec<f64>) -> Self {
        self.prior_means(Mat::from_rows(mean.len(), [&mean]))
    }

    /// As [`Ridge::prior_mean`], with a row for each target.
    pub fn prior_means(mut self, means: Mat) -> Self {
        self.settings.form.prior = Some(means);
        self
    }

    /// Keeps each coefficient between two bounds, which may be infinite. It sets the solver to
    /// [`Bounded`].
    pub fn bounds(self, lower: Vec<f64>, upper: Vec<f64>) -> Self {
        self.solver(Bounded::new(lower, upper))
    }

    /// Whose kernels run. It need not be the library that holds the data.
    pub fn backend(mut self, backend: impl Backend + 'static) -> Self {
        self.settings.context.backend = Arc::new(backend);
        self
    }

    /// The method. The default is [`Auto`].
    pub fn solver(mut self, solver: impl Solver + 'static) -> Self {
        self.settings.solver = Arc::new(solver);
        self
    }

    /// The most threads of the current rayon pool to use. 0, the default, is all of them.
    /// With 1, and for small fits, no pool is started.
    pub fn threads(mut self, threads: usize) -> Self {
        self.settings.context.threads.limit = (threads > 0).then_some(threads);
        self
    }

    /// Ends the work with [`Error::Interrupted`](crate::Error::Interrupted) soon after `flag` is set.
    pub fn interrupt(mut self, flag: Arc<AtomicBool>) -> Self {
        self.settings.context.threads.interrupt = Some(flag);
        self
    }

    /// Keeps `progress` up to date, for another thread to show.
    pub fn progress(mut self, progress: Arc<crate::linalg::Progress>) -> Self {
        self.settings.context.threads.progress = Some(progress);
        self
    }

    /// The penalties that a criterion or a path visits: a [`Grid`], or a list of α. The default is [`Grid::auto`].
    pub fn grid(mut self, grid: impl Into<Grid>) -> Self {
        self.settings.choice.grid = grid.into();
        self
    }
}

impl<B> Ridge<B> {
    /// Replaces the way that α is set by a fixed penalty. A grid, a score or another option of
    /// selection that is set after it is an error.
    pub fn penalty(mut self, penalty: Penalty) -> Self {
        self.settings.replaced = self.settings.choice.clone();
        self.settings.rule = Rule::Fixed(penalty);
        self
    }

    /// Replaces the way that α is set by a criterion.
    pub fn criterion(mut self, criterion: Criterion) -> Self {
        self.settings.rule = Rule::Select(criterion);
        self
    }

    /// Learns an α for each of `groups`, which list columns, and one more for any penalised columns
    /// that are in none. The result is in [`Model::groups`].
    ///
    /// The default criterion is the evidence, and 5-fold for data that is large in both directions
    /// or for a score other than MSE.
    pub fn penalty_groups<Columns: IntoIterator<Item = usize>>(
        mut self,
        groups: impl IntoIterator<Item = Columns>,
    ) -> Self {
        self.settings.groups = Some(groups.into_iter().map(Vec::from_iter).collect());
        self
    }

    /// The same settings, for every penalty of `grid`.
    pub fn into_path(self, grid: impl Into<Grid>) -> Ridge<B, ModelPath> {
        Ridge { settings: self.grid(grid).settings, types: PhantomData }
    }

    /// What the criterion measures. The default is [`Score::Mse`].
    pub fn score(mut self, score: Score) -> Self {
        self.settings.choice.score = score;
        self
    }

    /// Chooses the largest α that scores within one standard error of the best.
    pub fn one_standard_error(mut self, rule: bool) -> Self {
        self.settings.choice.one_standard_error = rule;
        self
    }

    /// Chooses an α, or a set of them for the groups, for each target, and not one for all.
    pub fn alpha_per_target(mut self, each: bool) -> Self {
        self.settings.choice.per_target = each;
        self
    }

    /// Scores k-fold by the mean of the folds' own scores, as scikit-learn does. By default the
    /// held-out rows are pooled.
    pub fn average_folds(mut self, average: bool) -> Self {
        self.settings.choice.average_folds = average;
        self
    }

    /// Keeps the held-out prediction of every row at every α in the model's selection.
    pub fn keep_predictions(mut self, keep: bool) -> Self {
        self.settings.choice.keep_predictions = keep;
        self
    }

    /// The seed of all that is drawn: a kernel's centres, the terms' sample, and the five folds that
    /// stand in for leave-one-out where there is no spectrum.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Fits, and keeps the factorisation for statistics.
    pub fn analyze<'a>(&self, rows: &'a dyn Rows) -> Result<Analysis<'a>> {
        self.settings.analyze(Source::new(rows)?, false)
    }
}

/// What a fit can return: a [`Model`] or a [`ModelPath`].
pub trait Fitted: Sized {
    /// Its form for a y that is a vector, or a matrix.
    type For<C: Count>;

    #[doc(hidden)]
    fn fit<B>(ridge: &Ridge<B, Self>, rows: &dyn Rows) -> Result<Self>;

    #[doc(hidden)]
    fn typed<C: Count>(self) -> Self::For<C>;
}

impl Fitted for Model {
    type For<C: Count> = C::Of<Model>;

    fn fit<B>(ridge: &Ridge<B>, rows: &dyn Rows) -> Result<Model> {
        ridge.settings.fit(rows)
    }

    fn typed<C: Count>(self) -> C::Of<Model> {
        C::of(self)
    }
}

impl Fitted for ModelPath {
    type For<C: Count> = ModelPath<C::Of<Model>>;

    fn fit<B>(ridge: &Ridge<B, ModelPath>, rows: &dyn Rows) -> Result<ModelPath> {
        ridge.settings.fit_path(rows)
    }

    fn typed<C: Count>(self) -> Self::For<C> {
        ModelPath { models: self.models.into_iter().map(C::of).collect() }
    }
}

impl<B, Output: Fitted> Ridge<B, Output> {
    /// Fits `y` to the features `x`. A vector gives a [`OneTarget`](crate::OneTarget), which predicts
    /// a vector. A matrix with a column for each target gives a [`Model`], which predicts a matrix.
    pub fn fit<L: Library, M: Library, C: Count>(
        &self,
        x: &(impl Input<L> + ?Sized),
        y: &(impl Target<M, Count = C> + ?Sized),
    ) -> Result<Output::For<C>> {
        self.fit_rows(&Data::new(x, y)?).map(Output::typed)
    }

    /// As [`Ridge::fit`], with a weight for each row: 2 is the row twice, and 0 is the row deleted.
    pub fn fit_weighted<L: Library, M: Library, W: Library, C: Count>(
        &self,
        x: &(impl Input<L> + ?Sized),
        y: &(impl Target<M, Count = C> + ?Sized),
        weights: &(impl Input<W> + ?Sized),
    ) -> Result<Output::For<C>> {
        let given = weights_column(weights)?;
        let copy = || Cow::from_iter((0..given.rows()).map(|i| given.get(i, 0)));
        let weights = given.as_slice().map_or_else(copy, Cow::Borrowed);
        self.fit_rows(&Data::new(x, y)?.weighted(&*weights)?).map(Output::typed)
    }

    /// As [`Ridge::fit`] to a matrix, for any source of rows.
    pub fn fit_rows(&self, rows: &dyn Rows) -> Result<Output> {
        Output::fit(self, rows)
    }
}
