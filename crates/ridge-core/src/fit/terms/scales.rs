//! A scale for each input of a kernel, by the evidence of a small kernel model on a sample.
//!
//! With Φ = KL⁻ᵀ for centres whose own kernel is LLᵀ, M = ΦᵀΦ + αI and c as the least cost,
//!
//! ```text
//! −2 ln L = n ln c + ln det M − m ln α
//! ```
//!
//! A prior holds the logarithms of the scales together, which keeps few rows from being overfitted.
//! Weights are ignored: the evidence would take a heavy row to be precise, and fit its noise.

use crate::data::Data;
use crate::design::{Centres, Clamped, Expansion, Family, Sample, Source};
use crate::error::Result;
use crate::fit::{Rule, Settings};
use crate::linalg::triangular::Factor;
use crate::linalg::vector::{add_scaled, dot, scale};
use crate::linalg::{Context, Mat};
use crate::objective::Form;

const ROWS: usize = 2500;
const CENTRES: usize = 200;
const TARGETS: usize = 8;
const STEPS: usize = 18;
/// With fewer rows than this for each scale, they all stay the same.
const ROWS_FOR_EACH: usize = 8;
/// The share of the other terms' fit that is taken from y. The rest shows which features matter.
const TAKEN: f64 = 0.8;

/// The factor on each run of inputs, for a kernel exp(−‖x − z‖²).
pub(super) fn learn(
    settings: &Settings,
    others: &Expansion,
    sample: &Sample,
    runs: &[Vec<Clamped>],
) -> Result<Option<Vec<f64>>> {
    let (count, context) = (runs.len(), &settings.context);
    let sample = sample.pick(&Vec::from_iter(0..sample.rows.len().min(ROWS)));
    if sample.rows.len() < ROWS_FOR_EACH * count.max(3) {
        return Ok(None);
    }
    let x = Clamped::all(&runs.concat(), &sample.x);
    let owners = Vec::from_iter(runs.iter().enumerate().flat_map(|(k, run)| vec![k; run.len()]));
    let targets = left_over(settings, others, &sample, &x)?;
    if targets.rows() == 0 {
        return Ok(None);
    }

    // Rprop: each step goes by the sign of its gradient alone, and grows while that stays the same.
    let start = -0.5 * (2.0 * count as f64).ln();
    let mut logs = [vec![start; count], vec![0.0]].concat();
    let (mut steps, mut signs) = (vec![0.4; count + 1], vec![0.0; count + 1]);
    let mut best = (f64::INFINITY, logs.clone());
    for _ in 0..STEPS {
        context.threads.check()?;
        let mut scaled = x.clone();
        scaled.scale_columns(&Vec::from_iter(owners.iter().map(|&k| f64::exp(logs[k]))));
        let Some((mut value, slopes, slope)) =
            deviance(context, &scaled, &targets, logs[count].exp())?
        else {
            break;
        };
        let mean = logs[..count].iter().sum::<f64>() / count as f64;
        let prior_slope = |log: &f64| 2.0 * (log - mean) + 0.5 * (mean - start) / count as f64;
        let mut gradient = Vec::from_iter(logs[..count].iter().map(prior_slope).chain([slope]));
        owners.iter().zip(slopes).for_each(|(&k, slope)| gradient[k] += slope);
        value += logs[..count].iter().map(|log| (log - mean).powi(2)).sum::<f64>()
            + (mean - start).powi(2) / 4.0;
        if value < best.0 {
            best = (value, logs.clone());
        }
        for (k, slope) in gradient.into_iter().enumerate() {
            let agreement = slope * signs[k];
            steps[k] = f64::min(
                steps[k]
                    * if agreement < 0.0 {
                        0.5
                    } else if agreement > 0.0 {
                        1.2
                    } else {
                        1.0
                    },
                0.8,
            );
            signs[k] = if agreement < 0.0 { 0.0 } else { slope.signum() };
            logs[k] = (logs[k] - signs[k] * steps[k]).clamp(-9.0, 6.0);
        }
    }
    Ok(Some(best.1[..count].iter().map(|log| log.exp()).collect()))
}

/// What the other terms leave of the first targets that vary, a row for each.
fn left_over(settings: &Settings, others: &Expansion, sample: &Sample, x: &Mat) -> Result<Mat> {
    let mut added = Mat::zeros(x.rows(), others.columns() - others.features);
    if added.cols() > 0 {
        others.fill(None, &sample.x, added.as_mut_slice());
    }
    let columns = Mat::side_by_side(x.rows(), &[x.clone(), added]);
    let y = sample.y.clone().keep_columns(sample.y.cols().min(TARGETS));
    let shift = |j: usize| j - others.features + x.cols();
    let groups = Some(others.spans().map(|(_, span)| span.map(shift).collect()).collect());
    let (form, choice, solver) =
        (Form::default(), Default::default(), std::sync::Arc::new(crate::solve::Auto));
    let additive = Settings { form, groups, choice, solver, rule: Rule::Auto, ..settings.clone() };
    let source = Source::new(Data::new(&columns, &y)?)?;
    let fits = additive.analyze(source, true)?.into_model().predict(&columns)?;
    let left = |target: usize| {
        let mut left = y.column(target);
        add_scaled(&mut left, -TAKEN, &fits.column(target));
        let (size, mean) = (dot(&left, &left), left.iter().sum::<f64>() / left.len() as f64);
        left.iter_mut().for_each(|left| *left -= mean);
        (dot(&left, &left) > 1e-24 * size).then_some(left)
    };
    Ok(Mat::from_rows(x.rows(), (0..y.cols()).filter_map(left)))
}

/// −2 ln L as a mean over `targets`, and its derivatives by the logarithm of each column's scale and
/// of α. The centres are the first rows.
fn deviance(
    context: &Context,
    x: &Mat,
    targets: &Mat,
    alpha: f64,
) -> Result<Option<(f64, Vec<f64>, f64)>> {
    let (n, m) = (x.rows(), x.rows().min(CENTRES));
    let points = x.view().row_range(0..m).to_mat();
    let kernel = Centres::new(&Family::Rbf, 1.0, &points).matrix(context, x)?;
    let Some(whitener) =
        Factor::cholesky(context, &kernel.view().row_range(0..m).to_mat(), &vec![1e-6; m])
    else {
        return Ok(None);
    };
    let mut features = kernel.clone();
    whitener.whiten(context, &mut features);
    let Some(factor) = Factor::cholesky(context, &context.gram(features.view()), &vec![alpha; m])
    else {
        return Ok(None);
    };
    let inverse = factor.inverse(context);
    let betas =
        context.product(context.product(targets.view(), features.view()).view(), inverse.view());
    let (mut residuals, mut duals) = (targets.clone(), betas.clone());
    add_scaled(
        residuals.as_mut_slice(),
        -1.0,
        context.product(betas.view(), features.view().t()).as_slice(),
    );
    whitener.whiten_transposed(context, &mut duals);

    // The derivatives by the kernel's entries: 2(ΦM⁻¹L⁻¹ − rwᵀn/c) for the rows', and
    // L⁻ᵀ(αM⁻¹ − I)L⁻¹ + αwwᵀn/c for the centres' own, where w = L⁻ᵀβ.
    let mut among = Mat::from_fn(m, m, |k, l| alpha * inverse[(k, l)] - f64::from(k == l));
    let mut slope = (0..m).map(|k| among[(k, k)]).sum::<f64>();
    whitener.whiten_transposed(context, &mut among);
    let (mut among, mut mixed) = (among.transposed(), inverse);
    whitener.whiten_transposed(context, &mut among);
    whitener.whiten_transposed(context, &mut mixed);
    let mut changes = context.product(features.view(), mixed.view());
    let mut value = factor.log_determinant() - m as f64 * alpha.ln();
    for ((beta, residual), dual) in
        betas.iter_rows().zip(residuals.iter_rows()).zip(duals.iter_rows())
    {
        let (share, penalty) = (n as f64 / targets.rows() as f64, alpha * dot(beta, beta));
        let cost = dot(residual, residual) + penalty;
        (value, slope) = (value + share * cost.ln(), slope + share * penalty / cost);
        (0..n).for_each(|i| add_scaled(changes.row_mut(i), -share * residual[i] / cost, dual));
        (0..m).for_each(|k| add_scaled(among.row_mut(k), share * alpha * dual[k] / cost, dual));
    }
    scale(changes.as_mut_slice(), 2.0);
    add_scaled(changes.as_mut_slice(), 1.0, among.as_slice());
    changes
        .as_mut_slice()
        .iter_mut()
        .zip(kernel.as_slice())
        .for_each(|(change, entry)| *change *= entry);

    // An entry's derivative by a column's log scale is −2(x − z)² times itself.
    let (by_row, by_centre) =
        (changes.times(&vec![1.0; m]), changes.transpose_times(&vec![1.0; n]));
    let (mut slopes, crossed) =
        (vec![0.0; x.cols()], context.product(changes.view(), points.view()));
    for (i, (row, crossed)) in x.iter_rows().zip(crossed.iter_rows()).enumerate() {
        let own = by_row[i] + by_centre.get(i).unwrap_or(&0.0);
        for ((slope, x), crossed) in slopes.iter_mut().zip(row).zip(crossed) {
            *slope -= 2.0 * x * (own * x - 2.0 * crossed);
        }
    }
    Ok(value.is_finite().then_some((value, slopes, slope)))
}
