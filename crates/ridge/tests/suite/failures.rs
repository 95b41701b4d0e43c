//! A kernel that fails in silence costs a route, and never the answer.

use ridge::{Grid, Penalty, Ridge, solver};

use crate::fits::long_grid;
use crate::support::*;

fn faults() -> Vec<Fault> {
    let spoilers: [fn(usize, f64) -> f64; 4] = [
        |_, _| f64::NAN,
        |_, _| 0.0,
        |_, value| 1.001 * value,
        |k, value| if k % 7 == 3 { -value } else { value },
    ];
    ["cholesky", "solve", "qr", "eigen", "svd"]
        .into_iter()
        .flat_map(|kernel| spoilers.map(|spoil| (kernel, spoil)))
        .collect()
}

#[test]
fn any_one_kernel_may_fail() {
    let (alphas, mut checks) = ([0.5, 20.0], Checks::default());
    for case in [(40, 12), (12, 40)]
        .into_iter()
        .flat_map(|(n, p)| Case::random(n, p, 1).in_each_intercept())
    {
        let (expected, scores) =
            (Expected::new(&case, alphas[0]), Refits::leave_one_out(&case, &alphas).mse(0));
        for fault in faults() {
            let (ridge, what) = (
                case.ridge(alphas[0]).backend(Spy::new(Some(fault))),
                format!("{} without {}", case.name, fault.0),
            );
            let path = ridge.clone().into_path(long_grid(&alphas)).fit_rows(&case.data());
            for model in [ridge.fit_rows(&case.data()), path.map(|path| path.models()[0].clone())] {
                let error = checks.ok(model, &what).map_or(0.0, |model| expected.error(&model));
                checks.within(error, PROMISE, &what);
            }
            let chosen = ridge
                .criterion(ridge::Criterion::LeaveOneOut)
                .grid(Grid::alphas(alphas))
                .fit_rows(&case.data());
            if let Some(model) = checks.ok(chosen, &what) {
                checks.each(model.selection.unwrap().scores.row(0), &scores, PROMISE, &what);
            }
        }
    }
}

/// faer's SVD has returned NaN, as a success, for a matrix of deficient rank.
#[test]
fn the_svd_route_survives_the_backends_svd() {
    let mut checks = Checks::default();
    for case in [(40, 12), (12, 40)].map(|(n, p)| Kind::SpreadScales.apply(Case::random(n, p, 2))) {
        for fault in faults().into_iter().filter(|fault| fault.0 == "svd") {
            let model = case.fit(
                Ridge::new(Penalty::Alpha(1e-6)).solver(solver::Svd).backend(Spy::new(Some(fault))),
            );
            checks.exact(&case, &model.unwrap(), &case.name);
        }
    }
}

#[test]
fn a_named_solver_whose_kernel_fails_is_an_error() {
    let case = Case::random(40, 12, 3);
    for fault in faults().into_iter().filter(|fault| ["cholesky", "qr", "eigen"].contains(&fault.0))
    {
        let ridge =
            case.ridge(1.0).solver(solver::named(fault.0).unwrap()).backend(Spy::new(Some(fault)));
        assert!(ridge.fit_rows(&case.data()).is_err(), "{}", fault.0);
    }
}
