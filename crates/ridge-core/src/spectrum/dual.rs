//! The spectrum of wide data from an eigendecomposition of XA⁻¹Xᵀ.

use super::gram::{CONFIRMED_NULL, Eigen};
use super::slack::{self, Unseen};
use super::{Basis, Parts, Spectrum, reciprocals};
use crate::error::Result;
use crate::linalg::Mat;
use crate::linalg::vector::{add_scaled, dot, norm, over, scale, times};
use crate::pass::Wide;
use crate::problem::{Intercept, Problem};

pub(super) fn spectrum(problem: &Problem<'_>) -> Result<Spectrum> {
    let mut spectrum = Spectrum::new(problem, problem.wide(|wide| parts(problem, wide))?)?;
    if problem.intercept != Intercept::Free {
        let p = problem.shape().features;
        let mut penalised = over(problem.feature_means(), problem.penalties());
        let mut seen = spectrum.means.clone();
        // Each projection leaves a share of what it removed, as large as the spectrum's error.
        for round in 0..3 {
            if round > 0 {
                let rest = Mat::from_rows(p, [times(&penalised, problem.penalties())]);
                seen = spectrum.coordinates(problem, rest)?.into_vec();
            }
            let along = Mat::from_rows(spectrum.rank(), [over(&seen, &spectrum.rates)]);
            add_scaled(&mut penalised, -1.0, spectrum.expand(problem, along)?.as_slice());
        }
        let roots = reciprocals(&problem.inverse_roots());
        let sizes = slack::sizes(problem, &(0..p).collect::<Vec<_>>(), &roots);
        let noise = 32.0 * f64::EPSILON / spectrum.conditioning.least.sqrt();
        let real = norm(&times(&penalised, &roots)) > noise * norm(&sizes);
        scale(&mut penalised, f64::from(real));
        spectrum.set_slack(problem, Unseen { penalised, unpenalised: vec![0.0; p] });
    }
    Ok(spectrum)
}

fn parts(problem: &Problem<'_>, wide: &Wide<'_>) -> Result<Parts> {
    let (context, n) = (&problem.context, wide.roots.len());
    // Centring makes √w a null vector. Pushed below zero it sorts last, clear of any other.
    let mut kernel = problem.kernel()?.clone();
    let typical = (0..n).map(|i| kernel[(i, i)]).sum::<f64>() / n as f64;
    let push = if typical > 0.0 { typical } else { 1.0 } / problem.moments.weight;
    (0..n).for_each(|i| add_scaled(kernel.row_mut(i), -push * wide.roots[i], &wide.roots));
    let mut eigen = Eigen::new(context, &kernel)?;
    eigen.vectors.reshape(n - 1, n);

    // Repeated rows give true null directions. Any other unresolved one stays, blurred: it is
    // harmless at an α well above the noise, and fails the error estimate below that.
    let suspects = Mat::from_rows(n, eigen.vectors.iter_rows().skip(eigen.resolved));
    let is_null = |products: &[f64]| {
        products
            .iter()
            .zip(problem.squares())
            .all(|(x, square)| x.abs() <= CONFIRMED_NULL * square.sqrt())
    };
    let mut confirmed = true;
    for top in (0..suspects.rows()).step_by(64) {
        let some = Mat::from_rows(n, suspects.iter_rows().skip(top).take(64));
        confirmed = confirmed && wide.to_features(&some)?.iter_rows().all(is_null);
    }
    let rank = if confirmed { eigen.resolved } else { n - 1 };
    let blur = eigen.noise * eigen.values[0];
    eigen.values.iter_mut().for_each(|value| *value = value.max(blur));

    let all = context.product(wide.targets().view(), eigen.vectors.view().t());
    let unexplained = all.iter_rows().map(|row| dot(&row[rank..], &row[rank..])).collect();
    // Dividing x̄ by blurred values is not harmless at any α.
    let conditioning = eigen.conditioning(rank, f64::from(problem.intercept == Intercept::Free));
    let rates = reciprocals(&eigen.values[..rank]);
    eigen.vectors.reshape(rank, n);
    let (basis, fits) = (Basis::Images(eigen.vectors), all.keep_columns(rank));
    Ok(Parts { rates, basis, fits, unexplained, conditioning })
}
