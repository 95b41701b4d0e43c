//! The standard form: a change of variables that leaves a diagonal A and a prior mean of 0.
//!
//! With A = UᵀDU, the prior mean m, and an origin o that is x̄ under a free intercept and otherwise 0,
//!
//! ```text
//! γ = U(β − m)          x′ = U⁻ᵀ(x − o)          y′ = y − (x − o)·m
//! ```
//!
//! U is the identity on columns that A ties to no other, and those are not moved to the origin.
//! Residuals and leverages are the same in both forms, so every route and criterion applies.

mod dissection;
mod ldl;
mod rows;

use self::ldl::Ldl;
use super::{Form, Intercept};
use crate::error::Result;
use crate::linalg::double::Double;
use crate::linalg::vector::{dot, pick, times};
use crate::linalg::{Context, Mat};
use crate::summary::{Moments, Products};

pub(crate) struct Standard {
    /// The means and variances of the data as it was given.
    pub given: Moments,
    pub means: Vec<f64>,
    /// m, as a row for each target.
    prior: Option<Mat>,
    ldl: Option<Ldl>,
    origin: Vec<f64>,
    /// Each null direction's place in U, and the rounding of x′ along it. X may not see it at all, as
    /// when rows sum to 1, and then that rounding must not be fitted as an unpenalised column.
    noise: Vec<(usize, f64)>,
}

impl Standard {
    /// `given` are the moments of all the rows. The form must have been checked. With a matrix,
    /// this also returns the diagonal of D.
    pub fn new(
        context: &Context,
        form: &Form,
        given: &Moments,
    ) -> Result<(Standard, Option<Vec<f64>>)> {
        let (p, squares, centre) = (given.features, given.squares.clone(), given.centre.clone());
        let given = Moments { centre, squares, products: Products::None, ..*given };
        let (means, variances) =
            (given.centre.means(), Vec::from_iter((0..p).map(|j| given.variance(j))));
        let (mut penalties, mut ldl, mut noise) = (None, None, Vec::new());
        if let Some(matrix) = &form.matrix {
            let scales = form.scales(&given);
            let factor = Ldl::new(context, matrix, &scales, &variances)?;
            let own = penalties.insert(times(&scales, &matrix.diagonal()));
            factor.columns.iter().zip(&factor.pivots).for_each(|(&j, &pivot)| own[j] = pivot);
            let (size, mut random) = (factor.columns.len(), fastrand::Rng::with_seed(1));
            let rounding = |j: usize| 1e-13 * variances[j].sqrt() + 1e-15 * means[j].abs();
            let mut errors =
                Mat::from_fn(8, size, |_, k| (random.f64() - 0.5) * rounding(factor.columns[k]));
            factor.solve(context, true, &mut errors);
            let sizes = errors.column_squares().into_iter().map(f64::sqrt).enumerate();
            noise.extend(sizes.filter(|&(k, _)| factor.pivots[k] == 0.0));
            ldl = (size > 0).then_some(factor);
        }
        let origin =
            if form.intercept == Intercept::Free { means[..p].to_vec() } else { vec![0.0; p] };
        let each = |prior: &Mat| {
            Mat::from_rows(p, (0..given.targets()).map(|target| prior.row(target % prior.rows())))
        };
        let prior = form.prior.as_ref().map(each);
        Ok((Standard { prior, given, means, ldl, origin, noise }, penalties))
    }

    /// The columns that change.
    pub fn linked(&self) -> &[usize] {
        self.ldl.as_ref().map_or(&[], |ldl| &ldl.columns)
    }

    /// Whether γ is anything but β.
    pub fn moves_coefficients(&self) -> bool {
        self.ldl.is_some() || self.prior.is_some()
    }

    /// m for one target and column.
    pub fn prior(&self, target: usize, column: usize) -> f64 {
        self.prior.as_ref().map_or(0.0, |prior| prior[(target, column)])
    }

    /// Applies `change` to the linked columns of `rows`.
    fn on_linked(&self, rows: &mut Mat, change: impl FnOnce(&Ldl, &mut Mat)) {
        let Some(ldl) = &self.ldl else { return };
        let mut own = rows.pick_columns(&ldl.columns);
        change(ldl, &mut own);
        for (i, values) in own.iter_rows().enumerate() {
            ldl.columns.iter().zip(values).for_each(|(&j, &value)| rows[(i, j)] = value);
        }
    }

    /// U⁻ᵀx for each row x of the linked columns, which stands for rows of so much `weight`.
    fn convert(&self, context: &Context, ldl: &Ldl, rows: &mut Mat, weight: f64) {
        ldl.solve(context, true, rows);
        for i in 0..rows.rows() {
            for &(k, noise) in &self.noise {
                if rows[(i, k)].abs() <= noise * weight.sqrt() {
                    rows[(i, k)] = 0.0;
                }
            }
        }
    }

    /// The moments in standard form, from those of an accumulator.
    pub fn moments(&self, context: &Context, mut moments: Moments) -> Moments {
        let (p, weight, centre) = (moments.features, moments.weight, &mut moments.centre);
        let Products::Root(root) = &mut moments.products else {
            unreachable!("an accumulator keeps R")
        };
        let mut mean =
            Mat::from_fn(1, p, |_, j| (centre.origin[j] - self.origin[j]) + centre.offset[j]);
        for (target, prior) in self.prior.iter().flat_map(Mat::iter_rows).enumerate() {
            centre.offset[p + target] -= dot(mean.row(0), prior);
            for i in 0..root.rows.rows() {
                root.rows[(i, p + target)] -= dot(&root.rows.row(i)[..p], prior);
            }
        }
        self.on_linked(&mut mean, |ldl, mean| self.convert(context, ldl, mean, 1.0));
        self.on_linked(&mut root.rows, |ldl, rows| self.convert(context, ldl, rows, weight));
        let squares = root.rows.column_squares();
        for &j in self.linked() {
            (centre.origin[j], centre.offset[j], moments.squares[j]) =
                (mean[(0, j)], 0.0, squares[j]);
        }
        for (target, rest) in root.rest.iter().enumerate() {
            moments.squares[p + target] = squares[p + target] + rest;
        }
        moments
    }

    /// Replaces each change of γ by that of β, and returns what it adds to the intercept.
    pub fn expand(&self, context: &Context, changes: &mut Mat) -> Vec<f64> {
        self.on_linked(changes, |ldl, own| ldl.solve(context, false, own));
        changes.iter_rows().map(|change| -self.at_origin(change).value()).collect()
    }

    /// The inverse of [`Standard::expand`].
    pub fn contract(&self, changes: &mut Mat) -> Vec<f64> {
        let levels = changes.iter_rows().map(|change| self.at_origin(change).value()).collect();
        self.on_linked(changes, |ldl, own| ldl.multiply(false, own));
        levels
    }

    /// Replaces each row x by U⁻ᵀx, so that x·(β − m) is its product with γ.
    pub fn directions(&self, context: &Context, rows: &mut Mat) {
        self.on_linked(rows, |ldl, own| ldl.solve(context, true, own));
    }

    /// Replaces each row x′, whose first columns are features, by x less the origin.
    pub fn recover(&self, rows: &mut Mat) {
        self.on_linked(rows, |ldl, own| ldl.multiply(true, own));
    }

    /// o·`change`, over the linked columns.
    fn at_origin(&self, change: &[f64]) -> Double {
        Double::dot(&pick(&self.origin, self.linked()), &pick(change, self.linked()))
    }

    /// o·m for a target.
    pub fn prior_level(&self, target: usize) -> f64 {
        self.prior
            .as_ref()
            .map_or(0.0, |prior| Double::dot(&self.origin, prior.row(target)).value())
    }
}
