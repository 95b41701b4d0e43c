//! What the maths says about changing the data, on seeded random problems.

use ridge::{Grid, Intercept, Model, Penalty, Ridge};

use crate::support::*;

/// Checks `property` on tall and wide problems of assorted sizes and objectives, each with an α.
fn for_all(property: impl Fn(&mut Checks, Case, f64, &mut Random)) {
    let mut checks = Checks::default();
    for seed in 0..60 {
        let mut random = Random::new(seed);
        let case = Case::with_targets(
            random.0.usize(4..60),
            random.0.usize(1..40),
            random.0.usize(1..4),
            seed,
        );
        let case = case.variants().swap_remove(seed as usize % 9);
        property(&mut checks, case, random.between(1e-3, 1e3), &mut random);
    }
}

fn fit(case: &Case, alpha: f64) -> Model {
    case.fit(Ridge::new(Penalty::Alpha(alpha))).unwrap()
}

fn thetas(model: &Model) -> Vec<f64> {
    [&model.intercepts, model.coefficients.as_slice()].concat()
}

fn curve(model: &Model) -> &[f64] {
    model.selection.as_ref().unwrap().scores.as_slice()
}

#[test]
fn backends_and_layouts_choose_the_same_model() {
    for_all(|checks, case, _, _| {
        let expected = case.fit(Ridge::auto()).unwrap();
        for route in Route::all(&case) {
            let model = route.fit(Ridge::auto()).unwrap();
            checks.all(&thetas(&model), &thetas(&expected), PROMISE, &route);
            checks.all(curve(&model), curve(&expected), PROMISE, &route);
        }
    });
}

#[test]
fn solvers_agree() {
    for_all(|checks, case, alpha, _| {
        for name in ["cholesky", "eigen", "qr", "svd"] {
            let model = case
                .fit(Ridge::new(Penalty::Alpha(alpha)).solver(ridge::solver::named(name).unwrap()))
                .unwrap();
            assert_eq!(model.solver, name);
            checks.all(
                &thetas(&model),
                &thetas(&fit(&case, alpha)),
                PROMISE,
                format_args!("{} {name}", case.name),
            );
        }
    });
}

#[test]
fn batch_splits_agree() {
    for_all(|checks, case, alpha, random| {
        let (ridge, size) = (case.ridge(alpha), random.0.usize(1..=case.rows()));
        let accumulated = ridge
            .analyze_accumulated(&case.accumulators(&ridge, size).unwrap())
            .unwrap()
            .into_model();
        let streamed = Layout::Streamed(size).with(&case, |rows| ridge.fit_rows(rows)).unwrap();
        for model in [accumulated, streamed] {
            checks.all(&thetas(&model), &thetas(&fit(&case, alpha)), PROMISE, &case.name);
        }
    });
}

#[test]
fn thread_counts_agree_and_a_rerun_gives_the_same_bits() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
    let mut checks = Checks::default();
    for case in [Case::random(6000, 40, 1).weighted(), Case::random(120, 1500, 1).standardized()] {
        let folds = ridge::Criterion::KFold(ridge::Folds::shuffled(5, 0));
        for ridge in [Ridge::new(Penalty::Alpha(1.0)), Ridge::auto(), Ridge::select(folds)] {
            let run = |threads| pool.install(|| case.fit(ridge.clone().threads(threads)).unwrap());
            let alone = run(1);
            for threads in [2, 3, 5] {
                let model = run(threads);
                assert_eq!(thetas(&model), thetas(&run(threads)));
                checks.all(
                    &thetas(&model),
                    &thetas(&alone),
                    PROMISE,
                    format_args!("{} on {threads}", case.name),
                );
            }
        }
    }
}

#[test]
fn shifting_moves_only_a_free_intercept() {
    for_all(|checks, case, alpha, random| {
        let case = case.with_intercept(Intercept::Free);
        let (shifts, mut expected) = (random.normals(1, case.features()), fit(&case, alpha));
        for (t, intercept) in expected.intercepts.iter_mut().enumerate() {
            *intercept += 50.0 - 100.0 * dot(shifts.row(0), expected.coefficients.row(t));
        }
        let case = case.map_x(|i, j, x| x[(i, j)] + 100.0 * shifts[(0, j)]).map_y(|_, y| y + 50.0);
        let model = fit(&case, alpha);
        checks.all(
            model.coefficients.as_slice(),
            expected.coefficients.as_slice(),
            PROMISE,
            &case.name,
        );
        checks.all(&model.intercepts, &expected.intercepts, PROMISE, &case.name);
    });
}

#[test]
fn a_standardised_fit_follows_the_units_of_x_and_y() {
    for_all(|checks, case, alpha, random| {
        let case = case.standardized();
        let units: Vec<f64> = (0..case.features()).map(|_| random.between(1e-9, 1e9)).collect();
        let mut model =
            fit(&case.clone().map_x(|i, j, x| x[(i, j)] * units[j]).map_y(|_, y| -7.0 * y), alpha);
        model
            .coefficients
            .as_mut_slice()
            .iter_mut()
            .zip(units.iter().cycle())
            .for_each(|(beta, unit)| *beta *= unit);
        let expected: Vec<f64> =
            thetas(&fit(&case, alpha)).iter().map(|theta| -7.0 * theta).collect();
        checks.all(&thetas(&model), &expected, PROMISE, &case.name);
    });
}

#[test]
fn permuting_rows_and_columns_permutes_the_fit() {
    for_all(|checks, case, alpha, random| {
        let [rows, columns] = [case.rows(), case.features()].map(|count| {
            let mut order: Vec<usize> = (0..count).collect();
            random.0.shuffle(&mut order);
            order
        });
        let ridge = Ridge::auto().grid(Grid::alphas([alpha]));
        let expected = case.fit(ridge.clone()).unwrap();
        let model = case.pick_rows(&rows).pick_columns(&columns).fit(ridge).unwrap();
        let permuted: Vec<f64> = columns.iter().map(|&j| expected.coefficients[(0, j)]).collect();
        checks.all(model.coefficients.row(0), &permuted, PROMISE, &case.name);
        checks.each(curve(&model), curve(&expected), PROMISE, &case.name);
    });
}

#[test]
fn a_weight_is_a_row_count() {
    for_all(|checks, case, lambda, random| {
        let counts: Vec<usize> =
            (0..case.rows()).map(|i| random.0.usize(usize::from(i < 3)..4)).collect();
        let rows: Vec<usize> = (0..case.rows()).flat_map(|i| vec![i; counts[i]]).collect();
        let repeated = Case { weights: vec![1.0; rows.len()], ..case.pick_rows(&rows) };
        let weighted = Case { weights: counts.iter().map(|&count| count as f64).collect(), ..case };
        let [found, expected] = [&weighted, &repeated]
            .map(|case| case.fit(Ridge::new(Penalty::Lambda(lambda))).unwrap());
        checks.all(&thetas(&found), &thetas(&expected), PROMISE, &weighted.name);
    });
}

#[test]
fn the_norm_falls_as_the_penalty_grows() {
    for_all(|checks, case, _, _| {
        let penalties = floats(&Equations::of_rows(&case, &case.counted()).penalties);
        let path =
            case.configure(Ridge::auto()).into_path(Grid::auto()).fit_rows(&case.data()).unwrap();
        let size =
            |model| norm(theta(model, 0).iter().zip(&penalties).map(|(theta, a)| theta * a.sqrt()));
        let sizes: Vec<f64> = path.models().iter().map(size).collect();
        let falls = sizes.windows(2).all(|pair| pair[1] < pair[0] || pair[0] == 0.0);
        checks.that(sizes.len() == 100 && falls, &case.name);
    });
}
