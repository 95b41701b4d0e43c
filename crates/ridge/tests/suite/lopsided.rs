//! Lopsided data at sizes where each fast route runs, on one thread and two.
//!
//! Small fits are refined and refitted as a matter of course, which would hide what fails here.

use ridge::solver::Cg;
use ridge::{Criterion, Folds, Grid, Mat, Model, Penalty, Ridge, Sparse};

use crate::support::*;

/// Past the size at which scores may keep fewer digits, and leave-one-out stops refitting freely.
const TALL: (usize, usize) = (1500, 120);
const WIDE: (usize, usize) = (220, 420);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Lopsided {
    Plain,
    /// Column 0 is a time in seconds, with nothing to do with y.
    Timestamp,
    /// Columns 0 and 1 are when something began and ended, in milliseconds.
    StartAndEnd,
    /// Each row has its own large level in every column, as spectra do.
    Baseline,
    /// Column scales span 1e16.
    Graded,
    /// Smooth rows, whose eigenvalues fall through the rounding of XXᵀ.
    Smooth,
    /// Row 0 is 999,999,999 in every column.
    CodedRow,
    /// One cell of row 0 is a fill value.
    FillValue,
    /// Three columns have no penalty.
    Covariates,
    /// Nineteen cells in twenty are 0, apart from a column of prices.
    SparseWithPrice,
}
use Lopsided::*;

/// Ten hidden factors behind the columns and y.
fn case(kind: Lopsided, (rows, features): (usize, usize)) -> Case {
    let mut random = Random::new(kind as u64 + rows as u64);
    let (hidden, loadings) = (random.normals(rows, 10), random.normals(features, 10));
    let x =
        Mat::from_fn(rows, features, |i, j| dot(hidden.row(i), loadings.row(j)) + random.normal());
    let y = Mat::from_fn(rows, 1, |i, _| hidden.row(i).iter().sum::<f64>() + 0.3 * random.normal());
    let case = Case::new(&format!("{rows}×{features} {kind:?}"), x, y);
    let draws: Vec<f64> = (0..rows.max(features)).map(|_| random.0.f64()).collect();
    match kind {
        Plain => case,
        Timestamp => case.with_column(0, |i, _| 1.7e9 + 3e7 * draws[i]),
        StartAndEnd => (case.with_column(0, |i, _| (1.7e12 + 3e10 * draws[i]).round()))
            .with_column(1, |i, x| x[(i, 0)] + (1e5 * x[(i, 1)]).round()),
        Baseline => case.map_x(|i, j, x| x[(i, j)] + 1e4 * draws[i]),
        Graded => case.map_x(|i, j, x| x[(i, j)] * 10f64.powf(16.0 * draws[j] - 8.0)),
        Smooth => {
            let wave = |j: usize, k: usize| {
                (k as f64 * (j as f64 + 0.5) * 3.0 / features as f64).cos()
                    / ((k + 1) as f64).powi(3)
            };
            let waves = Mat::from_fn(features, features, wave);
            case.map_x(|i, j, x| dot(x.row(i), waves.row(j)))
        }
        CodedRow => case.map_x(|i, j, x| if i == 0 { 999_999_999.0 } else { x[(i, j)] }),
        FillValue => case.with_column(3, |i, x| if i == 0 { 9.97e36 } else { x[(i, 3)] }),
        Covariates => case.unpenalised(0).unpenalised(1).unpenalised(2),
        SparseWithPrice => (case
            .map_x(|i, j, x| if random.0.f64() < 0.05 { x[(i, j)] } else { 0.0 }))
        .with_column(0, |i, _| (10.0 + 4.0 * draws[i]).exp()),
    }
}

/// The model on one thread and on two, each with the kernels that it took.
fn fits(case: &Case, ridge: &Ridge) -> [(Model, std::sync::Arc<Spy>); 2] {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let layout = if case.name.contains("Sparse") { Layout::Csr } else { Layout::RowMajor };
    [1, 2].map(|threads| {
        let spy = Spy::new(None);
        let ridge = case.configure(ridge.clone()).backend(spy.clone()).threads(threads);
        (pool.install(|| layout.with(case, |rows| ridge.fit_rows(rows))).unwrap(), spy)
    })
}

/// Powers of ten from 1e-12 to 1e24, and halfway between them.
fn brute_grid() -> Grid {
    Grid::alpha_range(1e-12, 1e24, 73)
}

/// The automatic grid's least error is within 1% of the least on the brute one.
fn check_choice(
    checks: &mut Checks,
    automatic: &Model,
    brute: &Model,
    what: impl std::fmt::Display,
) {
    let [ours, best] = [automatic, brute].map(|model| {
        let selection = model.selection.as_ref().unwrap();
        selection.mse[(0, selection.chosen[0])]
    });
    checks.within(
        ours / best - 1.0,
        0.01,
        format_args!("{what}: α is {:e}, not {:e}", automatic.alphas[0], brute.alphas[0]),
    );
}

/// `routes` names, tall and then wide, the method of one fit and the kernels of leave-one-out.
fn check(kind: Lopsided, routes: [(&str, &str); 2]) {
    let (mut checks, alphas) = (Checks::default(), [1.0, 300.0]);
    for (case, (method, kernels)) in [TALL, WIDE].map(|shape| case(kind, shape)).iter().zip(routes)
    {
        let (exact, name) = (QuadEquations::new(case, 2), &case.name);
        let expected = Expected::given(case, vec![exact.fit(alphas[0])]);
        // A stated exception: on wide data, the other rows keep the digits that a far larger one leaves.
        let promise = if kind == CodedRow && case.rows() < case.features() {
            1e9 * f64::EPSILON
        } else {
            PROMISE
        };
        for (model, _) in fits(case, &Ridge::new(Penalty::Alpha(alphas[0]))) {
            checks.within(expected.error(&model), promise, name);
            checks.that(
                model.solver == method,
                format_args!("{name} was fitted by {}", model.solver),
            );
        }
        let path = case
            .configure(Ridge::auto())
            .into_path(crate::fits::long_grid(&alphas))
            .fit_rows(&case.data());
        checks.within(
            expected.error(&path.unwrap().models()[0]),
            promise,
            format_args!("{name} path"),
        );

        let refits = [(0, 0), (0, 1), (1, 0)]
            .map(|(row, place)| (row, place, exact.held_out(alphas[place], row)));
        for (model, spy) in
            fits(case, &Ridge::auto().grid(Grid::alphas(alphas)).keep_predictions(true))
        {
            let selection = model.selection.unwrap();
            for (row, place, refit) in refits {
                // Scores of this size have eight digits, relative to the errors of all the rows.
                let error = (selection.predictions.as_ref().unwrap()[(row, place)] - refit).abs();
                let size = (selection.mse[(0, place)] * case.rows() as f64).sqrt();
                checks.within(
                    error / size,
                    1e-8,
                    format_args!("{name}: row {row} held out at α = {}", alphas[place]),
                );
            }
            let side = case.rows().min(case.features()) - 5;
            let ran = Vec::from_iter(
                ["eigen", "svd"].into_iter().filter(|kernel| spy.largest(kernel) >= side),
            )
            .join("+");
            checks.that(ran == kernels, format_args!("{name} was scored by {ran}"));
        }

        for criterion in
            [Criterion::LeaveOneOut, Criterion::Gcv, Criterion::KFold(Folds::shuffled(3, 0))]
        {
            for case in [case.clone(), case.clone().standardized()] {
                let ridge = Ridge::select(criterion.clone());
                let brute = case.fit(ridge.clone().grid(brute_grid())).unwrap();
                for (model, _) in fits(&case, &ridge) {
                    check_choice(
                        &mut checks,
                        &model,
                        &brute,
                        format_args!("{} {criterion:?}", case.name),
                    );
                }
            }
        }
    }
}

macro_rules! kinds {
    ($($name:ident $kind:ident: $tall:expr, $wide:expr;)*) => {$(
        #[test]
        fn $name() {
            check($kind, [$tall, $wide]);
        }
    )*};
}

kinds! {
    plain Plain: ("cholesky", "eigen"), ("cholesky", "eigen");
    timestamp Timestamp: ("cholesky", "eigen+svd"), ("cholesky", "eigen+svd");
    start_and_end StartAndEnd: ("cholesky", "eigen+svd"), ("svd", "eigen+svd");
    baseline Baseline: ("cholesky", "eigen+svd"), ("cholesky", "eigen+svd");
    graded Graded: ("cholesky", "eigen+svd"), ("cholesky", "eigen+svd");
    smooth Smooth: ("cholesky", "eigen+svd"), ("cholesky", "eigen");
    coded_row CodedRow: ("svd", "eigen+svd"), ("svd", "eigen+svd");
    fill_value FillValue: ("cholesky", "eigen+svd"), ("cholesky", "eigen+svd");
    covariates Covariates: ("cholesky", "eigen+svd"), ("cholesky", "eigen");
    sparse_with_price SparseWithPrice: ("cholesky", "eigen+svd"), ("cholesky", "eigen+svd");
}

#[test]
fn products_in_f32_are_refined_to_the_promise() {
    let mut checks = Checks::default();
    for (kind, shape) in
        [(Plain, (700, 330)), (Timestamp, (700, 330)), (Plain, (330, 660)), (Graded, (330, 660))]
    {
        let case = case(kind, shape);
        let expected = Expected::given(&case, vec![QuadEquations::new(&case, 0).fit(300.0)]);
        for (model, spy) in fits(&case, &Ridge::new(Penalty::Alpha(300.0))) {
            checks.within(expected.error(&model), PROMISE, &case.name);
            checks.that(spy.largest("f32") >= 330 && model.solver == "cholesky", &case.name);
        }
    }
}

/// A level for each row, too many for a spectrum, beside dense columns.
struct Ids {
    ids: Vec<usize>,
    dense: Mat,
    y: Vec<f64>,
}

const LEVELS: usize = 4200;

impl Ids {
    /// With a start and an end in milliseconds, and a price.
    fn new() -> Ids {
        let (rows, mut random) = (4 * LEVELS, Random::new(1));
        let (effects, mut dense) = (random.normals(1, LEVELS), Mat::zeros(rows, 3));
        let ids: Vec<usize> = (0..rows).map(|_| random.0.usize(..LEVELS)).collect();
        let target = |i: usize| {
            let (start, length) =
                ((1.7e12 + 3e10 * random.0.f64()).round(), 1e3 * f64::from(random.0.u32(1..600)));
            dense.row_mut(i).copy_from_slice(&[
                start,
                start + length,
                (12.0 + random.normal()).exp(),
            ]);
            effects[(0, ids[i])] + length / 2e5 + random.normal()
        };
        Ids { y: (0..rows).map(target).collect(), ids, dense }
    }

    fn fit(&self, ridge: &Ridge) -> Model {
        let rows = self.ids.len();
        let indices: Vec<usize> =
            self.ids.iter().flat_map(|&id| [id, LEVELS, LEVELS + 1, LEVELS + 2]).collect();
        let values: Vec<f64> =
            self.dense.iter_rows().flat_map(|row| [1.0, row[0], row[1], row[2]]).collect();
        let x = Sparse::csr(
            rows,
            LEVELS + 3,
            &Vec::from_iter((0..=rows).map(|i| 4 * i)),
            &indices,
            &values,
        );
        ridge.fit(&x.unwrap(), &self.y).unwrap().into_inner()
    }

    /// β, from eliminating the levels, whose block is diagonal.
    fn exact(&self, alpha: f64) -> Vec<f64> {
        let (mut sums, mut gram) = (vec![vec![big(0.0); 5]; LEVELS], vec![vec![big(0.0); 5]; 5]);
        for (i, &id) in self.ids.iter().enumerate() {
            let row = bigs(&[&[1.0], self.dense.row(i), &[self.y[i]]].concat());
            for (j, value) in row.iter().enumerate() {
                sums[id][j] += value;
                gram[j].iter_mut().zip(&row).for_each(|(cell, other)| *cell += value * other);
            }
        }
        let shared =
            |j: usize, k: usize| big_sum(sums.iter().map(|s| &s[j] * &s[k] / (&s[0] + big(alpha))));
        let cell = |j: usize, k: usize| {
            &gram[j][k] - shared(j, k) + big(if j == k && j > 0 { alpha } else { 0.0 })
        };
        let theta = Factored::new(4, cell).solve(&Vec::from_iter((0..4).map(|j| cell(j, 4))));
        let levels = sums.iter().map(|s| (&s[4] - big_dot(s, &theta)) / (&s[0] + big(alpha)));
        floats(&Vec::from_iter(levels.chain(theta[1..].iter().cloned())))
    }
}

#[test]
fn ids_beside_times_and_prices_keep_the_promise() {
    let (data, mut checks) = (Ids::new(), Checks::default());
    let level = (1.0 / LEVELS as f64).sqrt();
    let standard = |beta: &[f64]| {
        Vec::from_iter(
            beta.iter().zip([level; LEVELS].iter().chain(&[8.7e9, 8.7e9, 3e5])).map(|(b, s)| b * s),
        )
    };
    let settings = [(1.0, 1), (1.0, 2), (1e-3, 2)];
    for ((alpha, threads), solver) in
        settings.into_iter().flat_map(|one| [(one, "cholesky"), (one, "cg")])
    {
        let ridge = Ridge::new(Penalty::Alpha(alpha)).threads(threads);
        let ridge = if solver == "cg" { ridge.solver(Cg::default()) } else { ridge };
        let (model, exact) = (data.fit(&ridge), data.exact(alpha));
        assert_eq!(model.solver, solver);
        checks.all(
            &standard(model.coefficients.row(0)),
            &standard(&exact),
            PROMISE,
            format_args!("α = {alpha}"),
        );
        checks.all(
            &model.coefficients.row(0)[..LEVELS],
            &exact[..LEVELS],
            1e-8,
            "the levels alone",
        );
    }
}

#[test]
fn without_a_spectrum_the_automatic_grid_holds_the_best_alpha() {
    let data = Ids::new();
    let mut checks = Checks::default();
    let folds = Ridge::select(Criterion::KFold(Folds::shuffled(5, 0)));
    for (ridge, criterion) in [(Ridge::auto(), "loo"), (folds, "kfold")] {
        let (automatic, brute) =
            (data.fit(&ridge), data.fit(&ridge.grid(Grid::alpha_range(1e-3, 1e24, 55))));
        assert_eq!(automatic.selection.as_ref().unwrap().criterion, criterion);
        check_choice(&mut checks, &automatic, &brute, criterion);
    }
}

/// Each is the only one of its kind, so each is far out in a direction of its own.
#[test]
fn many_far_out_rows_are_each_refitted() {
    let mut checks = Checks::default();
    let case = case(Plain, TALL)
        .map_x(|i, j, x| if i < 12 && j % 12 == i { 2_147_483_647.0 } else { x[(i, j)] });
    let model = case.fit(Ridge::auto().grid(Grid::alphas([10.0])).keep_predictions(true)).unwrap();
    let (exact, found) =
        (QuadEquations::new(&case, 12), model.selection.unwrap().predictions.unwrap().column(0));
    checks.each(
        &found[..12],
        &Vec::from_iter((0..12).map(|row| exact.held_out(10.0, row))),
        1e-6,
        "row",
    );
}

/// A baseline under a block of indicators leaves rotations that rounding never lets finish.
#[test]
fn many_equal_values_do_not_stall_the_svd() {
    let mut checks = Checks::default();
    for seed in 0..6 {
        let mut random = Random::new(seed);
        let rows: Vec<(usize, f64)> = (0..300)
            .map(|_| (random.between(1.0, 133.0) as usize, 1e4 * random.normal()))
            .collect();
        let case = Case::random(300, 330, seed).map_x(|i, j, x| {
            rows[i].1 + if j < 133 { f64::from(rows[i].0 == j) } else { x[(i, j)] }
        });
        let expected = Expected::given(&case, vec![QuadEquations::new(&case, 0).fit(1.0)]);
        let model = case.fit(Ridge::new(Penalty::Alpha(1.0)).solver(ridge::solver::Svd)).unwrap();
        checks.within(expected.error(&model), PROMISE, &case.name);
    }
}

/// In nanoseconds, what rounding leaves of their difference is as large as the other columns.
#[test]
fn equal_timestamps_share_their_part_equally() {
    let mut checks = Checks::default();
    for base in [(60, 8), (20, 30)]
        .map(|shape| case(Timestamp, shape).with_column(0, |i, x| 1e9 * x[(i, 0)]))
    {
        let level = |i: usize, j: usize| f64::from(i % 3 + 2 == j);
        let case = base.map_x(|i, j, x| {
            if j < 2 {
                x[(i, 0)]
            } else if j < 5 {
                level(i, j)
            } else {
                x[(i, j)]
            }
        });
        for case in case.in_each_intercept() {
            crate::fits::check_fits(&mut checks, &case, &[1e-3, 1.0]);
        }
    }
}

/// The coded row is all that the unpenalised column sees, so no eigenvalue of the whole is large.
#[test]
fn the_automatic_grid_reaches_what_only_a_fold_has() {
    let case = case(CodedRow, (90, 40)).standardized().unpenalised(0);
    let ridge = Ridge::select(Criterion::KFold(Folds::shuffled(3, 0)));
    let [automatic, brute] =
        [ridge.clone(), ridge.grid(brute_grid())].map(|ridge| case.fit(ridge).unwrap());
    check_choice(&mut Checks::default(), &automatic, &brute, &case.name);
}

/// Row 0 has a huge cell in column 0, and is all that the unpenalised columns 1 and 2 see. So those
/// two absorb the row, and the other coefficients are those of a fit without it.
#[test]
fn equal_unpenalised_columns_beside_a_nearly_equal_one() {
    let base = Case::random(30, 5, 0).with_column(1, |_, _| 0.0).with_column(2, |_, _| 0.0);
    let first = [1e11, -2.0, 5.0, 1.0, 1.0];
    let case = base.clone().map_x(|i, j, x| if i == 0 { first[j] } else { x[(i, j)] });
    let ridge = Ridge::new(Penalty::Alpha(1.0)).solver(ridge::solver::Svd);
    let model = case.unpenalised(1).unpenalised(2).fit(ridge).unwrap();
    let rest = |all: &Mat| Mat::from_fn(29, all.cols(), |i, j| all[(i + 1, j)]);
    let others = Case::new("without row 0", rest(&base.x), rest(&base.y));
    let (exact, mut checks) = (QuadEquations::new(&others, 0).fit(1.0), Checks::default());
    for j in [0, 3, 4] {
        checks.within((model.coefficients[(0, j)] - exact[j + 1]).abs(), 1e-4, j);
    }
}

/// Wherever the unpenalised columns 0 and 1 stop counting as two, the rest of the fit stands.
#[test]
fn unpenalised_columns_on_either_side_of_the_rank_floor() {
    let base = Case::random(200, 6, 0).with_column(5, |i, x| x[(i, 4)]);
    let without = base.clone().with_column(1, |_, _| 0.0).unpenalised(0);
    let (exact, mut checks) = (QuadEquations::new(&without, 0).fit(1.0), Checks::default());
    for gap in [1e-13, 1e-12, 3e-12, 1e-11, 1e-10] {
        let case = base.clone().with_column(1, |i, x| x[(i, 0)] + gap * (i % 2) as f64);
        let ridge = Ridge::new(Penalty::Alpha(1.0)).solver(ridge::solver::Svd);
        let model = case.unpenalised(0).unpenalised(1).fit(ridge).unwrap();
        // A further column of noise moves the others by far less than their standard errors.
        (2..6).for_each(|j| {
            checks.within((model.coefficients[(0, j)] - exact[j + 1]).abs(), 0.02, gap)
        });
    }
}

/// Without a free intercept, the part of the means that centred X cannot see carries y's level.
/// A coded row makes that part a millionth of the means, or less.
#[test]
fn a_coded_row_does_not_hide_the_level_from_a_fit_with_no_free_intercept() {
    let mut checks = Checks::default();
    for (shape, code) in [(12, 11), (12, 12), (40, 100), (60, 300), (150, 170)]
        .into_iter()
        .flat_map(|shape| [999_999.0, 9_999_999.0, 999_999_999.0].map(|code| (shape, code)))
    {
        let plain = Case::random(shape.0, shape.1, 0);
        let x = Mat::from_fn(shape.0, shape.1, |i, j| if i == 0 { code } else { plain.x[(i, j)] });
        let y = Mat::from_fn(shape.0, 1, |i, _| plain.y[(i, 0)] + 100.0);
        for case in Case::new(&format!("{shape:?} with a row of {code}"), x, y).in_each_intercept()
        {
            let expected = Expected::given(&case, vec![QuadEquations::new(&case, 0).fit(1.0)]);
            let model = case.fit(Ridge::new(Penalty::Alpha(1.0))).unwrap();
            checks.within(expected.error(&model), 100.0 * code * f64::EPSILON, &case.name);
        }
    }
}
