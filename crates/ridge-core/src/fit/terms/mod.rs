//! Curves: smooths, interactions and a kernel, each a basis and a penalty group of its own.

mod build;
mod column;
mod scales;

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Analysis, Count, Model, Predictor, Ridge, Settings};
use crate::data::{Data, Features, Input, Library, Rows, Target};
use crate::design::{Expansion, Kernel, Source, Term};
use crate::error::{Error, Result};
use crate::linalg::triangular::Factor;
use crate::linalg::{Mat, Threads};
use crate::objective::Form;
use crate::score::HeldOut;
use crate::summary::Shape;

/// Columns with a kernel among them are dear to make again, so up to this many cells are kept.
const KEPT_CELLS: (usize, usize) = (1 << 22, 1 << 24);
const PREDICTED_ROWS: usize = 4096;

/// The terms to add to a linear model, by the positions of their features.
///
/// ```
/// use ridge_core::{Family, Terms};
///
/// // Curves in the first two features, the first by three indicators, and a kernel on all five.
/// let terms = Terms::new().smooth(0..2).interact(0..1, 2..5).kernel(Family::Rbf);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Terms {
    /// Each feature, and whether it may go without if it has few values.
    smooths: Vec<(usize, bool)>,
    interactions: Vec<[Range<usize>; 2]>,
    kernel: Option<Kernel>,
}

impl Terms {
    /// None yet.
    pub fn new() -> Self {
        Terms::default()
    }

    /// A natural cubic spline in each of `features`, penalised by ∫f″². Past the training values it
    /// goes straight on as far as their tail could reach, and then levels off.
    pub fn smooth(mut self, features: impl IntoIterator<Item = usize>) -> Self {
        self.smooths.extend(features.into_iter().map(|j| (j, false)));
        self
    }

    /// The same, for those of `features` that have enough distinct values.
    pub fn smooth_any(mut self, features: impl IntoIterator<Item = usize>) -> Self {
        self.smooths.extend(features.into_iter().map(|j| (j, true)));
        self
    }

    /// The products of two runs of features. Each is one feature, with its curve if it is smooth, or
    /// the indicators of a category.
    pub fn interact(mut self, first: Range<usize>, second: Range<usize>) -> Self {
        self.interactions.push([first, second]);
        self
    }

    /// A kernel on all the features, standardised. Unless γ is given, each also gets a learned scale.
    /// [`Ridge::scale_groups`] says which are the indicators of one category.
    pub fn kernel(mut self, kernel: impl Into<Kernel>) -> Self {
        self.kernel = Some(kernel.into());
        self
    }
}

/// A model with [`Terms`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TermModel {
    /// How features become the model's columns.
    pub expansion: Expansion,
    /// The coefficients of those columns.
    pub model: Model,
}

impl TermModel {
    /// As [`Model::predict`].
    pub fn predict<L: Library>(&self, x: &(impl Input<L> + ?Sized)) -> Result<L::Matrix> {
        self.values::<()>(&x.features()?, None).map(L::matrix)
    }
}

impl Predictor for TermModel {
    type Output<L: Library> = L::Matrix;

    fn output<L: Library>(values: Mat) -> L::Matrix {
        L::matrix(values)
    }

    fn linear(&self) -> &Model {
        &self.model
    }

    fn values<B>(&self, x: &Features<'_>, ridge: Option<&Ridge<B>>) -> Result<Mat> {
        let mut all = Mat::zeros(0, self.model.intercepts.len());
        let threads =
            ridge.map_or_else(Threads::default, |own| own.settings.context.threads.clone());
        self.expansion.check()?;
        for (part, first) in x.parts(PREDICTED_ROWS).zip((0..).step_by(PREDICTED_ROWS)) {
            let columns = self.expansion.apply(&threads, None, &part)?;
            all.append(
                &self
                    .model
                    .values(&columns.features(part)?, ridge)
                    .map_err(|error| error.below(first))?,
            );
        }
        Ok(all)
    }
}

/// What an analysis keeps of its terms.
pub(crate) struct Expanded<'a> {
    pub expansion: Arc<Expansion>,
    whitener: Option<Arc<Factor>>,
    /// How many scales were learned from y.
    pub scales: usize,
    /// What it all began with.
    settings: Settings,
    terms: Terms,
    pub source: Source<'a>,
}

impl<B> Ridge<B> {
    /// Fits `terms` beside the features, and learns a penalty for each. In [`Model::groups`] they
    /// come after the [`Ridge::penalty_groups`], and before the other columns.
    pub fn fit_terms<L: Library, M: Library, C: Count>(
        &self,
        x: &(impl Input<L> + ?Sized),
        y: &(impl Target<M, Count = C> + ?Sized),
        terms: &Terms,
    ) -> Result<C::Of<TermModel>> {
        self.fit_terms_rows(&Data::new(x, y)?, terms).map(C::of)
    }

    /// The same, for any source of rows.
    pub fn fit_terms_rows(&self, rows: &dyn Rows, terms: &Terms) -> Result<TermModel> {
        Ok(self.analyze_terms(rows, terms)?.term_model().expect("it has terms"))
    }

    /// The same, for statistics. Those are of the expanded columns.
    pub fn analyze_terms<'a>(&self, rows: &'a dyn Rows, terms: &Terms) -> Result<Analysis<'a>> {
        self.settings.analyze_terms(Source::new(rows)?, terms)
    }
}

impl Settings {
    fn analyze_terms<'a>(&self, source: Source<'a>, terms: &Terms) -> Result<Analysis<'a>> {
        self.form.check(Shape::of(&source))?;
        let (expansion, whitener, scales) = build::expansion(self, &source, terms)?;
        let (expansion, whitener) = (Arc::new(expansion), whitener.map(Arc::new));
        let kept = if whitener.is_some() { KEPT_CELLS.1 } else { KEPT_CELLS.0 };
        let (context, own, factor) = (self.context.clone(), expansion.clone(), whitener.clone());
        let columns = source.converted(expansion.columns(), kept, move |data| {
            own.apply(&context.threads, Some((&context, factor.as_deref())), &data.x)
        })?;
        let analysis = self.widened(&expansion)?.analyze(columns, false)?;
        let (settings, terms) = (self.clone(), terms.clone());
        Ok(analysis.with_expanded(Expanded {
            expansion,
            whitener,
            scales,
            settings,
            terms,
            source,
        }))
    }

    /// These settings for the columns of `expansion`, where each term is a group with one scale.
    fn widened(&self, expansion: &Expansion) -> Result<Settings> {
        let (columns, spans) = (expansion.columns(), || expansion.spans().map(|(_, span)| span));
        let Form { factors, scale_groups, matrix, prior, .. } = self.form.clone();
        let padded = |prior: Mat| {
            Mat::from_fn(prior.rows(), columns, |t, j| prior.row(t).get(j).copied().unwrap_or(0.0))
        };
        let form = Form {
            factors: factors
                .map(|factors| [factors, vec![1.0; columns - expansion.features]].concat()),
            scale_groups: scale_groups.into_iter().chain(spans()).collect(),
            matrix: matrix.map(|matrix| matrix.padded(columns)),
            prior: prior.map(padded),
            ..self.form.clone()
        };
        let own = self.groups.iter().flat_map(|groups| groups.iter().cloned());
        let groups = Some(own.chain(spans().map(Vec::from_iter)).collect());
        let solver = match self.solver.bounded() {
            Some(bounded) => Arc::new(bounded.padded(expansion.features, columns)?),
            None => self.solver.clone(),
        };
        Ok(Settings { form, groups, solver, ..self.clone() })
    }
}

impl Expanded<'_> {
    /// The kernel's coefficients go from its standard form to plain similarities.
    pub fn term_model(&self, mut model: Model) -> TermModel {
        let kernel = self.expansion.terms().find(|(term, _)| *term == Term::Kernel);
        if let (Some((_, span)), Some(whitener)) = (kernel, &self.whitener) {
            let mut own = model.coefficients.view().col_range(span.clone()).to_mat();
            whitener.whiten_transposed(&self.settings.context, &mut own);
            for (target, row) in own.iter_rows().enumerate() {
                model.coefficients.row_mut(target)[span.clone()].copy_from_slice(row);
            }
        }
        TermModel { expansion: self.expansion.released(&model.coefficients), model }
    }

    /// Predicts the `test` rows by a fit that learns everything from the `training` rows.
    pub fn hold_out(
        &self,
        [training, test]: [Source<'_>; 2],
        visit: &dyn Fn(&HeldOut),
    ) -> Result<()> {
        let analysis = self.settings.analyze_terms(training, &self.terms)?;
        let model = analysis.term_model().ok_or(Error::NoScore)?;
        test.batches(|panel| {
            let rows = Vec::from_iter((0..panel.len).map(|i| panel.row(i)));
            let x = panel.data.x.pick_rows(&rows);
            visit(&HeldOut {
                rows: (0..panel.len).map(|i| panel.source_row(i)).collect(),
                weights: (0..panel.len).map(|i| panel.weight(i)).collect(),
                observed: Mat::from_fn(panel.len, panel.data.y.cols(), |i, t| {
                    panel.data.y.get(rows[i], t)
                }),
                predicted: model.predict(&Features::Sparse(x))?,
                means: analysis.target_means().into(),
            });
            Ok(())
        })
    }
}
