//! Kernel ridge: minimise Σw(y − b − f(x))² + α‖f‖², where f(x) = Σⱼ cⱼ k(x, zⱼ).
//!
//! The centres z are all the rows, or past a size some of them. Either way, a factor of the centres'
//! kernel gives features on which it is plain ridge.

mod exact;

use serde::{Deserialize, Serialize};

use super::{Count, Model, Predictor, Ridge, Rule, Settings};
use crate::data::{Data, Features, Input, Library, Rows, Target};
use crate::design::{Batch, Centres, Family, Kernel, Sample, Source, distinct};
use crate::error::{Array, Error, Result, same_size, within_limit};
use crate::linalg::{Context, Mat};
use crate::objective::Form;
use crate::plan::Purpose;
use crate::plan::limits::{DIRECT_SIDE, KERNEL_CENTRES, KERNEL_SELECTION_ROWS};
use crate::select::Criterion;
use crate::solve::Problem;
use crate::summary::{MAX_SIDE, Shape, Summary};

/// The search for γ steps by this ratio, at most so many times.
const GAMMA_STEP: f64 = 3.0;
const GAMMA_STEPS: usize = 7;
/// And it scores at most so many rows.
const GAMMA_ROWS: usize = 2000;

/// A kernel model. It holds training rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelModel {
    /// The kernel's form.
    pub family: Family,
    /// Its γ.
    pub gamma: f64,
    /// The centres as rows, unless the kernel was precomputed.
    pub centres: Mat,
    /// The training row that each centre is.
    pub rows: Vec<usize>,
    /// The cⱼ as its coefficients, with the intercepts and α.
    pub model: Model,
}

impl<B> Ridge<B> {
    /// Fits kernel ridge. It is exact up to 20,000 rows at a given α, and 4,000 if α is chosen. Past
    /// that it takes 2,000 centres, in memory that does not grow with the rows. Without γ, a
    /// criterion chooses that too; at a given α it is one over the median squared distance.
    ///
    /// The features are taken as they are: no option that shapes the penalty applies.
    pub fn fit_kernel<L: Library, M: Library, C: Count>(
        &self,
        x: &(impl Input<L> + ?Sized),
        y: &(impl Target<M, Count = C> + ?Sized),
        kernel: impl Into<Kernel>,
    ) -> Result<C::Of<KernelModel>> {
        self.fit_kernel_rows(&Data::new(x, y)?, kernel).map(C::of)
    }

    /// The same, for any source of rows.
    pub fn fit_kernel_rows(
        &self,
        rows: &dyn Rows,
        kernel: impl Into<Kernel>,
    ) -> Result<KernelModel> {
        let Settings { form, solver, groups, .. } = &self.settings;
        if form.is_general()
            || form.standardize
            || form.factors.is_some()
            || groups.is_some()
            || !solver.is_plain_ridge()
        {
            let what = "kernel ridge has no coefficients of features to scale, group or bound";
            return Err(Error::Conflict {
                what,
                remedy: "drop the option, or add a kernel to the terms",
            });
        }
        let form = Form { intercept: form.intercept, ..Form::default() };
        Settings { form, ..self.settings.clone() }.fit_kernel(Source::new(rows)?, &kernel.into())
    }

    /// How many centres [`Ridge::fit_kernel`] takes for so many rows, unless it is told.
    #[doc(hidden)]
    pub fn default_centres(&self, rows: usize) -> usize {
        self.settings.default_centres(rows)
    }
}

impl KernelModel {
    /// As [`Model::predict`].
    pub fn predict<L: Library>(&self, x: &(impl Input<L> + ?Sized)) -> Result<L::Matrix> {
        self.values::<()>(&x.features()?, None).map(L::matrix)
    }
}

impl Predictor for KernelModel {
    type Output<L: Library> = L::Matrix;

    fn output<L: Library>(values: Mat) -> L::Matrix {
        L::matrix(values)
    }

    fn linear(&self) -> &Model {
        &self.model
    }

    fn values<B>(&self, x: &Features<'_>, ridge: Option<&Ridge<B>>) -> Result<Mat> {
        let Model { coefficients, intercepts, .. } = &self.model;
        if matches!(self.family, Family::Precomputed(_)) {
            return self.model.values(x, ridge);
        }
        let centres = Centres::new(&self.family, self.gamma, &self.centres);
        self.model.check()?;
        same_size("features, as in the fit", self.centres.cols(), x.cols())?;
        same_size("coefficients, one for each centre", centres.len(), coefficients.cols())?;
        (0..x.rows()).try_for_each(|row| x.check_row(row, (Array::X, row)))?;
        let context = ridge.map(|ridge| &ridge.settings.context);
        let (threads, serial) =
            (context.map(|own| own.threads.clone()), context.map(Context::serial));
        let shape = (x.rows(), intercepts.len());
        let out = threads.unwrap_or_default().make_rows(shape, centres.len(), |rows, out| {
            let mut similar = Mat::zeros(rows.len(), centres.len());
            centres.fill(
                context.map(|own| &*own.backend),
                x.copy_rows(rows).view(),
                similar.as_mut_slice(),
            );
            let fits = match &serial {
                Some(serial) => serial.product(similar.view(), coefficients.view().t()).into_vec(),
                None => similar.iter_rows().flat_map(|row| coefficients.times(row)).collect(),
            };
            out.iter_mut()
                .zip(fits)
                .zip(intercepts.iter().cycle())
                .for_each(|((out, fit), b)| *out = fit + b);
        })?;
        if out.is_finite() { Ok(out) } else { Err(Error::Kernel) }
    }
}

impl Settings {
    fn default_centres(&self, rows: usize) -> usize {
        let is_fixed = matches!(self.rule, Rule::Fixed(_));
        let exact_rows = if is_fixed { DIRECT_SIDE } else { KERNEL_SELECTION_ROWS };
        if rows <= exact_rows { rows } else { KERNEL_CENTRES }
    }

    fn fit_kernel(&self, source: Source<'_>, kernel: &Kernel) -> Result<KernelModel> {
        source.batches(|panel| panel.check_finite())?;
        let (rows, family, all) =
            (source.rows(), &kernel.family, Vec::from_iter(0..source.features()));
        kernel.check(rows)?;
        let is_fixed = matches!(self.rule, Rule::Fixed(_));
        let count = kernel.centres.unwrap_or(self.default_centres(rows));
        let gamma = match (kernel.gamma, family) {
            (Some(gamma), _) => gamma,
            (_, Family::Precomputed(_)) => 0.0,
            _ => {
                let sample = source.draw(&all, GAMMA_ROWS, self.seed)?;
                let typical = Centres::typical_gamma(family, &sample.x);
                if is_fixed { typical } else { self.best_gamma(&sample, family, typical)? }
            }
        };
        let (model, centres, rows) = match family {
            Family::Precomputed(listed) => {
                same_size("columns of the kernel, one for each centre", listed.len(), all.len())?;
                self.precomputed(&source, listed)
                    .map(|model| (model, Mat::default(), listed.clone()))?
            }
            _ if count >= rows => {
                within_limit(
                    "the rows of an exact kernel fit",
                    rows,
                    MAX_SIDE,
                    "use fewer centres",
                )?;
                let sample = source.gather(&all, |_| true)?;
                let matrix =
                    || Centres::new(family, gamma, &sample.x).matrix(&self.context, &sample.x);
                (self.exact(&source, &sample, &matrix)?, sample.x, sample.rows)
            }
            _ => {
                let sample = source.draw(&all, 2 * count, self.seed)?;
                let Sample { x, rows, .. } = sample.pick(&distinct(&sample.x, count));
                let centres = Centres::new(family, gamma, &x);
                let fill = |context: &Context, rows: Mat| centres.matrix(context, &rows);
                (self.on_centres(&source, &centres.matrix(&self.context, &x)?, &fill)?, x, rows)
            }
        };
        Ok(KernelModel { family: family.clone(), gamma, centres, rows, model })
    }

    fn precomputed(&self, source: &Source<'_>, listed: &[usize]) -> Result<Model> {
        let mut column = vec![None; source.all_rows()];
        for (j, &row) in listed.iter().enumerate() {
            let unknown = || Error::parameter("a centre", row as f64, "a row of the kernel");
            *column.get_mut(row).ok_or_else(unknown)? = Some(j);
        }
        // A centre of weight 0 is no row of the fit, and keeps a coefficient of 0.
        let sample = source.gather(&[], |row| column[row].is_some())?;
        let columns = Vec::from_iter(sample.rows.iter().flat_map(|&row| column[row]));
        let among = || Ok(source.gather(&columns, |row| column[row].is_some())?.x);
        let mut model = match columns.len() >= source.rows() {
            true => self.exact(source, &sample, &among)?,
            false => {
                self.on_centres(source, &among()?, &|_, rows| Ok(rows.pick_columns(&columns)))?
            }
        };
        let scattered = |row| crate::linalg::vector::scatter(row, &columns, listed.len());
        model.coefficients =
            Mat::from_rows(listed.len(), model.coefficients.iter_rows().map(scattered));
        Ok(model)
    }

    /// Ridge on whitened similarities, which are made again in each pass.
    fn on_centres(
        &self,
        source: &Source<'_>,
        among: &Mat,
        similarities: &(dyn Fn(&Context, Mat) -> Result<Mat> + Sync),
    ) -> Result<Model> {
        let (context, whitener) = (&self.context, Centres::whitener(&self.context, among)?);
        let features = source.converted(among.rows(), 1 << 22, |data| {
            let mut features = similarities(context, data.x.copy_rows(0..data.rows()))?;
            whitener.whiten(context, &mut features);
            Ok(Batch::dense(features))
        })?;
        let (rule, shape) = (self.checked_rule(Shape::of(&features), true)?, Shape::of(&features));
        let validation = match &rule {
            Rule::Select(Criterion::KFold(folds)) => Some(self.validation(&features, folds)?),
            _ => None,
        };
        let summary = match &validation {
            Some(validation) => validation.total(context)?,
            None => Summary::scan(context, features.clone(), shape.gram_depth())?,
        };
        let mut model = self
            .finish(Problem::new(self.form.on(summary), Purpose::Kernel), &rule, validation)?
            .into_model();
        whitener.whiten_transposed(context, &mut model.coefficients);
        Ok(model)
    }

    /// Walks from `typical` for as long as the held-out score of the sample improves.
    fn best_gamma(&self, sample: &Sample, family: &Family, typical: f64) -> Result<f64> {
        let data = Data::from_views(Features::Dense(sample.x.dense()?), sample.y.dense()?)?;
        let source = Source::new(data.weighted(&sample.weights)?)?;
        // The caller's folds are of other rows, and its grid is for their number.
        let choice = crate::select::Choice { score: self.choice.score, ..Default::default() };
        let settings = Settings { rule: Rule::Auto, choice, ..self.clone() };
        let cost = |gamma: f64| -> Result<f64> {
            let matrix = Centres::new(family, gamma, &sample.x).matrix(&self.context, &sample.x)?;
            match settings.select_exactly(&source, &sample.weights, matrix) {
                Err(Error::Kernel) => Ok(f64::INFINITY),
                selection => selection.map(|own| own.cost()),
            }
        };
        let mut best = (cost(typical)?, typical);
        for ratio in [GAMMA_STEP.recip(), GAMMA_STEP] {
            for _ in 0..GAMMA_STEPS {
                let trial = (cost(best.1 * ratio)?, best.1 * ratio);
                if trial.0 >= best.0 - 1e-4 * best.0.abs() {
                    break;
                }
                best = trial;
            }
            if best.1 != typical {
                break;
            }
        }
        Ok(best.1)
    }
}
