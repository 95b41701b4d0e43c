//! Learned penalties against a direct search of the dense formula, refits and published figures.

use std::ops::Range;

use ridge::{
    Criterion, Data, Error, Folds, Grid, Intercept, Mat, Model, Penalty, Ridge, Score, Sparse,
};

use crate::support::*;

const BANDS: [Range<usize>; 3] = [0..3, 3..7, 7..12];

/// Each band of columns has coefficients of its own size.
fn banded(rows: usize, bands: &[Range<usize>], sizes: &[f64], seed: u64) -> Case {
    let case = Case::random(rows, bands[bands.len() - 1].end, seed);
    let mut random = case.generator(7);
    let spread = |(band, size): (&Range<usize>, &f64)| vec![*size; band.len()];
    let beta =
        Vec::from_iter(bands.iter().zip(sizes).flat_map(spread).map(|size| size * random.normal()));
    let x = case.x.clone();
    case.map_y(|i, _| 2.0 + dot(x.row(i), &beta) + random.normal())
}

/// `case` with `alphas` in its factors, so that its own α is 1.
fn scaled(case: &Case, bands: &[Range<usize>], alphas: &[f64]) -> Case {
    let mut case = case.clone();
    for (band, alpha) in bands.iter().zip(alphas) {
        case.factors[band.clone()].iter_mut().for_each(|factor| *factor *= alpha);
    }
    case
}

fn learned(model: &Model, target: usize) -> &[f64] {
    model.groups.as_ref().unwrap().alphas.row(target)
}

/// −2 ln L from the covariance of y, V = W⁻¹ + XS⁻¹Xᵀ, and σ² for a row of average weight. A flat
/// prior is a very wide one.
fn deviance(case: &Case) -> (f64, f64) {
    let (equations, rows) = (Equations::new(case), case.counted());
    let variance = |(j, a): (usize, &Big)| match float(a) {
        _ if j == 0 && case.intercept == Intercept::None => big(0.0),
        0.0 => big(1e60),
        _ => big(1.0) / a,
    };
    let variances = Vec::from_iter(equations.penalties.iter().enumerate().map(variance));
    let cell = |i: usize, k: usize| {
        let (own, other) = (&equations.z[rows[i]], &equations.z[rows[k]]);
        let noise = if i == k { big(1.0) / big(case.weights[rows[i]]) } else { big(0.0) };
        noise + big_sum((0..own.len()).map(|j| &own[j] * &other[j] * &variances[j]))
    };
    let factored = Factored::new(rows.len(), cell);
    let y = Vec::from_iter(rows.iter().map(|&i| big(case.y[(i, 0)])));
    let freedom = rows.len() as f64 - variances.iter().filter(|v| float(v) == 1e60).count() as f64;
    let cost = float(&big_dot(&y, &factored.solve(&y)));
    let noise = cost / freedom * rows.len() as f64 / case.total_weight();
    (freedom * cost.ln() + factored.log_determinant(), noise)
}

/// The least `value` over ln α, by steps along each axis that halve down to `resolution`.
fn direct_search(start: &[f64], resolution: f64, value: impl Fn(&[f64]) -> f64) -> f64 {
    let (mut alphas, mut least, mut step) = (start.to_vec(), value(start), 2.0);
    while step > resolution {
        let before = least;
        for (k, sign) in (0..start.len()).flat_map(|k| [(k, step), (k, -step)]) {
            let mut trial = alphas.clone();
            trial[k] *= f64::exp(sign);
            let found = value(&trial);
            if found < least {
                (alphas, least) = (trial, found);
            }
        }
        step *= if least < before - 1e-7 { 1.0 } else { 0.25 };
    }
    least
}

#[test]
fn a_direct_search_of_the_dense_formula_finds_no_better() {
    let mut checks = Checks::default();
    let wide = [0..4, 4..10, 10..24];
    for (plain, bands) in [
        (banded(22, &BANDS, &[2.0, 0.5, 0.0], 1), &BANDS),
        (banded(20, &wide, &[3.0, 0.4, 0.0], 2), &wide),
    ] {
        let varied = plain.clone().weighted().standardized().unequally_penalised().unpenalised(4);
        for case in [plain, varied.clone(), varied.with_intercept(Intercept::None)] {
            let value = |alphas: &[f64]| deviance(&scaled(&case, bands, alphas)).0;
            let least = direct_search(&[1.0; 3], 0.005, value);
            let ridge = case.configure(Ridge::auto().penalty_groups(bands.clone()));
            let accumulated = ridge.analyze_accumulated(&case.accumulators(&ridge, 6).unwrap());
            let routes = Route::all(&case)
                .into_iter()
                .map(|route| (route.fit(ridge.clone()), route.to_string()));
            for (model, what) in
                routes.chain([(accumulated.map(|fit| fit.into_model()), "accumulated".into())])
            {
                let Some(model) = checks.ok(model, &what) else { continue };
                let (found, at) =
                    (model.groups.as_ref().unwrap(), scaled(&case, bands, learned(&model, 0)));
                let (deviance, noise) = deviance(&at);
                checks.within(deviance - least, 1e-5, &what);
                checks.exact(&at, &model, &what);
                checks.each(&found.noise_variances, &[noise], 1e-7, &what);
                checks.each(
                    &[found.df.row(0).iter().sum()],
                    &[crate::penalties::exact_df(&at, 1.0)],
                    1e-7,
                    &what,
                );
            }
        }
    }
}

#[test]
fn one_group_is_the_evidence_with_one_alpha_even_for_a_singular_matrix() {
    let mut checks = Checks::default();
    for case in [Case::random(40, 8, 3), Case::random(30, 40, 4).with_noise(6.0)] {
        for case in [case.clone().weighted(), case.smoothed(2).with_prior()] {
            let all = std::iter::once(0..case.features());
            let [grouped, single] =
                [Ridge::auto().penalty_groups(all), Ridge::select(Criterion::Evidence)]
                    .map(|ridge| case.fit(ridge).unwrap().groups.unwrap());
            let figures = |found: ridge::stats::GroupPenalties| {
                [
                    found.alphas[(0, 0)],
                    found.df[(0, 0)],
                    found.prior_variances[(0, 0)],
                    found.noise_variances[0],
                ]
            };
            checks.each(&figures(grouped), &figures(single), 1e-5, &case.name);
        }
    }
}

#[test]
fn groups_with_no_signal_end_at_a_large_finite_alpha() {
    let case = banded(60, &BANDS, &[1.0, 0.0, 0.0], 4);
    // The last band is constant, and the middle one is orthogonal to all else.
    let case = case.pick_rows(&Vec::from_iter((0..120).map(|i| i / 2)));
    let case = case.map_x(|i, j, x| match j {
        0..3 => x[(i, j)],
        3..7 => x[(i, j)] * [1.0, -1.0][i % 2],
        _ => 5.0,
    });
    for criterion in [Criterion::Evidence, Criterion::LeaveOneOut] {
        let found =
            case.fit(Ridge::select(criterion).penalty_groups(BANDS)).unwrap().groups.unwrap();
        assert!((1e7..1e12).contains(&found.alphas[(0, 1)]), "{found:?}");
        assert!(found.df[(0, 0)] > 2.5 && found.df[(0, 1)] < 1e-4 && found.df[(0, 2)] < 1e-9);
    }
    for level in [0.0, 3.0] {
        let model =
            case.clone().map_y(|_, _| level).fit(Ridge::auto().penalty_groups(BANDS)).unwrap();
        assert_eq!(theta(&model, 0), [&[level][..], &[0.0; 12]].concat());
    }
}

#[test]
fn lopsided_and_noiseless_data_are_still_fitted() {
    let mut checks = Checks::default();
    for (rows, bands) in [(300, [0..20, 20..60]), (60, [0..10, 10..200])] {
        let all = banded(rows + 200, &bands, &[5.0, 0.0], 5);
        let stamped =
            all.clone().with_column(bands[1].start, |i, _| 1.7e9 + 1e5 * (i * i % 997) as f64);
        let noiseless = all.clone().map_y(|i, _| all.x.row(i)[..10].iter().sum());
        for (case, limit) in [(&all, 2.0), (&stamped, 2.0), (&noiseless, 1e-9)] {
            let model = case
                .pick_rows(&Vec::from_iter(0..rows))
                .fit(Ridge::auto().penalty_groups(bands.clone()));
            let predicted = model.unwrap().predict(&case.x).unwrap();
            let errors = (rows..case.rows()).map(|i| (case.y[(i, 0)] - predicted[(i, 0)]).powi(2));
            checks.within(errors.sum::<f64>() / 200.0, limit, format_args!("{rows} rows, {limit}"));
        }
    }
}

#[test]
fn held_out_criteria_reach_the_least_error_of_refits() {
    let (mut checks, case) =
        (Checks::default(), banded(24, &BANDS, &[2.0, 0.5, 0.0], 6).weighted());
    let splits = splits_by(24, 3, |i| i % 3);
    for criterion in [Criterion::LeaveOneOut, Criterion::KFold(Folds::custom(splits.clone()))] {
        let error = |alphas: &[f64]| match (scaled(&case, &BANDS, alphas), &criterion) {
            (at, Criterion::LeaveOneOut) => Refits::leave_one_out(&at, &[1.0]).mse(0)[0].ln(),
            (at, _) => Refits::of_splits(&at, &splits, &[1.0]).mse(0)[0].ln(),
        };
        let model = case.fit(Ridge::select(criterion.clone()).penalty_groups(BANDS)).unwrap();
        checks.within(
            error(learned(&model, 0)) - direct_search(&[1.0; 3], 0.1, error),
            1e-4,
            "the error",
        );
        checks.exact(&scaled(&case, &BANDS, learned(&model, 0)), &model, "the fit");
    }
}

#[test]
fn a_search_on_compressed_wide_groups_ends_at_a_minimum_of_the_whole() {
    let bands = [0..3, 3..150, 150..300];
    let case = banded(30, &bands, &[1.0, 0.2, 0.05], 3).weighted().unpenalised(0);
    let error = |alphas: &[f64]| {
        let model = scaled(&case, &bands, alphas).fit(Ridge::auto().grid(Grid::alphas([1.0])));
        model.unwrap().selection.unwrap().mse[(0, 0)].ln()
    };
    let model =
        case.fit(Ridge::select(Criterion::LeaveOneOut).penalty_groups(bands.clone())).unwrap();
    let found = learned(&model, 0);
    Checks::default().within(error(found) - direct_search(found, 0.1, error), 1e-4, "the error");
}

/// Each target follows one band.
fn by_target(rows: usize, bands: &[Range<usize>], targets: usize) -> Case {
    let (case, mut random) = (Case::random(rows, bands[bands.len() - 1].end, 7), Random::new(8));
    let betas = random.normals(targets, case.features());
    let cell = |i, t: usize| {
        let band = bands[t % bands.len()].clone();
        dot(&case.x.row(i)[band.clone()], &betas.row(t)[band]) + random.normal()
    };
    Case { y: Mat::from_fn(rows, targets, cell), ..case.clone() }
}

fn only(case: &Case, target: usize) -> Case {
    Case { y: Mat::from_fn(case.rows(), 1, |i, _| case.y[(i, target)]), ..case.clone() }
}

#[test]
fn each_target_gets_the_fit_and_statistics_of_its_own_penalties() {
    let (mut checks, case) = (Checks::default(), by_target(40, &BANDS, 3).weighted());
    let (ridge, data) = (Ridge::auto().penalty_groups(BANDS), case.data());
    let all = ridge.clone().alpha_per_target(true).analyze(&data).unwrap();
    for target in 0..3 {
        let alone = only(&case, target);
        let at = scaled(&alone, &BANDS, learned(all.model(), target));
        checks.each(
            learned(all.model(), target),
            learned(&alone.fit(ridge.clone()).unwrap(), 0),
            1e-6,
            target,
        );
        checks.all(&theta(all.model(), target), &exact_fit(&at, 1.0)[0], PROMISE, target);
        let leverages = floats(&Equations::new(&at).leverages(&at, 1.0));
        checks.all(&all.leverages(target).unwrap(), &leverages, PROMISE, target);
    }
    assert!(matches!(all.path(&Grid::auto()), Err(Error::OneAlpha { .. })));
}

#[test]
fn very_many_targets_share_sets_and_still_find_their_own_band() {
    let (bands, small) = ([0..130, 130..260, 260..400], [0..5, 5..10, 10..15]);
    for (case, bands, criterion) in [
        (by_target(500, &bands, 1000), bands, Criterion::Evidence),
        (by_target(150, &small, 30), small, Criterion::LeaveOneOut),
    ] {
        let ridge = Ridge::select(criterion).penalty_groups(bands.clone()).alpha_per_target(true);
        let df = case.fit(ridge).unwrap().groups.unwrap().df;
        let own = (0..df.rows()).map(|t| df[(t, t % 3)] / df.row(t).iter().sum::<f64>());
        assert!(own.sum::<f64>() > 0.75 * df.rows() as f64);
        assert!((0..df.rows()).all(|t| df[(t, t % 3)] > 0.8 * bands[t % 3].len() as f64));
    }
}

#[test]
fn with_few_rows_for_each_group_held_out_error_is_nested() {
    let bands = Vec::from_iter((0..30).map(|k| 2 * k..2 * k + 2));
    let (mut checks, case) = (Checks::default(), banded(120, &bands, &[0.0; 30], 9));
    let (ridge, data) = (Ridge::auto().penalty_groups(bands.clone()), case.data());
    let analysis = ridge.analyze(&data).unwrap();
    assert!(analysis.is_nested() && analysis.held_out_splits() == Some(10));
    let splits = std::sync::Mutex::new(Vec::new());
    analysis.held_out(|some| splits.lock().unwrap().push(some.clone())).unwrap();
    for split in splits.into_inner().unwrap() {
        let rest = case.pick_rows(&Vec::from_iter((0..120).filter(|i| !split.rows.contains(i))));
        let expected = rest.fit(ridge.clone()).unwrap().predict(&case.pick_rows(&split.rows).x);
        checks.all(split.predicted.as_slice(), expected.unwrap().as_slice(), 1e-6, "a fold");
    }
    let plain = scaled(&case, &bands, learned(analysis.model(), 0))
        .fit(Ridge::auto().grid(Grid::alphas([1.0])));
    let flattered = plain.unwrap().selection.unwrap().mse[(0, 0)];
    assert!(analysis.held_out_losses().unwrap().score(Score::Mse, 0) > 1.1 * flattered);
}

#[test]
fn grouped_folds_are_nested_however_many_rows_they_have() {
    let (case, sites) =
        (banded(900, &BANDS, &[0.0; 3], 2), Vec::from_iter((0..900).map(|i| i / 100)));
    for (folds, is_nested) in [(Folds::grouped(3, sites), true), (Folds::shuffled(3, 0), false)] {
        let (ridge, data) =
            (Ridge::select(Criterion::KFold(folds)).penalty_groups(BANDS), case.data());
        let analysis = ridge.analyze(&data).unwrap();
        assert_eq!(
            (analysis.is_nested(), analysis.held_out_losses().unwrap().rows()),
            (is_nested, 900)
        );
    }
}

#[test]
fn groups_that_cannot_be_learned_are_refused() {
    let case = Case::random(20, 12, 1);
    let error = |case: &Case, ridge: Ridge| case.fit(ridge).unwrap_err();
    let overlap = error(&case, Ridge::auto().penalty_groups([0..5, 4..12]));
    assert!(matches!(overlap, Error::Overlap { column: 4, first: 0, second: 1 }));
    assert!(matches!(
        error(&case, Ridge::auto().penalty_groups([0..5, 5..13])),
        Error::Parameter { .. }
    ));
    let grouped = Ridge::auto().penalty_groups(BANDS);
    assert!(matches!(error(&case.clone().smoothed(1), grouped.clone()), Error::Tied { .. }));
    for ridge in [grouped.clone().penalty(Penalty::Alpha(1.0)), grouped.grid(Grid::alphas([1.0]))] {
        assert!(matches!(error(&case, ridge), Error::Conflict { .. }));
    }
}

/// Indicators for each list of `levels`, side by side.
fn indicators(levels: &[Vec<usize>]) -> (Sparse<'static>, Vec<Range<usize>>) {
    let mut bands: Vec<Range<usize>> = Vec::new();
    for codes in levels {
        let start = bands.last().map_or(0, |band| band.end);
        bands.push(start..start + codes.iter().max().unwrap() + 1);
    }
    let rows = levels[0].len();
    let columns = (0..rows)
        .flat_map(|i| levels.iter().zip(&bands).map(move |(codes, band)| band.start + codes[i]));
    let (starts, columns) =
        (Vec::from_iter((0..=rows).map(|i| i * levels.len())), Vec::from_iter(columns));
    let ones = vec![1.0; columns.len()];
    let x = Sparse::csr(rows, bands[bands.len() - 1].end, &starts, &columns, &ones).unwrap();
    (x.into_owned(), bands)
}

#[test]
fn eliminated_ids_give_the_penalties_of_dense_rows() {
    let (mut checks, mut random, rows) = (Checks::default(), Random::new(10), 3000);
    let levels =
        [400, 30, 5].map(|count| Vec::from_iter((0..rows).map(|_| random.0.usize(..count))));
    let effect = |i: usize| levels.iter().map(|codes| (codes[i] as f64).sin()).sum::<f64>();
    let (y, (x, bands)) =
        (Vec::from_iter((0..rows).map(|i| effect(i) + random.normal())), indicators(&levels));
    let dense =
        Mat::from_fn(rows, x.cols(), |i, j| f64::from(x.entries(i).any(|cell| cell.0 == j)));
    let factors = Vec::from_iter((0..x.cols()).map(|j| f64::from(j < bands[2].start)));
    for (intercept, is_fixed) in
        [(Intercept::Free, false), (Intercept::None, false), (Intercept::Free, true)]
    {
        let mut ridge = Ridge::auto().intercept(intercept).penalty_groups(bands[..2].to_vec());
        if is_fixed {
            ridge = ridge.penalty_factors(factors.clone());
        }
        let spy = Spy::new(None);
        let coded = ridge.clone().backend(spy.clone()).fit(&x, &y).unwrap();
        checks.that(spy.largest("cholesky") < 40 && spy.largest("eigen") == 0, "the route");
        let expected = ridge.fit(&dense, &y).unwrap();
        checks.each(learned(&coded, 0), learned(&expected, 0), 1e-5, "alphas");
        checks.all(&theta(&coded, 0), &theta(&expected, 0), 1e-6, "coefficients");
    }
    let (spy, ridge) = (Spy::new(None), Ridge::select(Criterion::Evidence));
    let single = ridge.clone().backend(spy.clone()).fit(&x, &y).unwrap();
    checks.that(spy.largest("eigen") + spy.largest("svd") == 0, "one alpha took a spectrum");
    checks.each(&single.alphas, &ridge.fit(&dense, &y).unwrap().alphas, 1e-3, "one alpha");
}

#[test]
#[ignore = "needs RIDGE_REFERENCE_DATA"]
fn the_variance_components_of_lme4() {
    let mut checks = Checks::default();
    for (file, target, factors, expected) in [
        ("Dyestuff", "Yield", &["Batch"][..], &[1764.05, 2451.25][..]),
        ("Penicillin", "diameter", &["plate", "sample"], &[0.716908, 3.730918, 0.302415]),
    ] {
        let text = reference_file(&format!("tables/{file}.csv")).replace('"', "");
        let cells = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split(','))));
        let column = |name: &str| {
            let j = cells[0].iter().position(|&header| header == name).unwrap();
            Vec::from_iter(cells[1..].iter().map(|row| row[j]))
        };
        let codes = |name: &&str| {
            let (all, distinct) =
                (column(name), std::collections::BTreeSet::from_iter(column(name)));
            Vec::from_iter(
                all.iter().map(|cell| distinct.iter().position(|level| level == cell).unwrap()),
            )
        };
        let (x, bands) = indicators(&Vec::from_iter(factors.iter().map(codes)));
        let y = Vec::from_iter(column(target).iter().map(|cell| cell.parse::<f64>().unwrap()));
        let found = Ridge::auto()
            .penalty_groups(bands)
            .fit_rows(&Data::new(&x, &y).unwrap())
            .unwrap()
            .groups
            .unwrap();
        checks.each(
            &[found.prior_variances.row(0), &found.noise_variances].concat(),
            expected,
            1e-5,
            file,
        );
    }
}
