use super::Decomposition::*;
use super::*;

const AUTO: Method = Method::Auto(Stop { residual: None, steps: None });

/// Columns with the grade 1, but for the first, which have those in `first`.
fn job((rows, features): (usize, usize), sparse: bool, purpose: Purpose, first: &[f64]) -> Job {
    let shape = Shape {
        rows,
        features,
        targets: 1,
        sparse,
        wide: rows <= features,
        streamed: false,
        stored: if sparse { 10 } else { features },
        indicators: None,
    };
    let grades: Vec<f64> = (0..features).map(|j| first.get(j).copied().unwrap_or(1.0)).collect();
    Job {
        shape,
        purpose,
        has_rows: true,
        first_pass: AUTO.first_pass(shape, matches!(purpose, Purpose::OneFit)),
        has_f32: true,
        grading: Grading::new(shape, &grades, !first.contains(&f64::INFINITY)),
        projected: Grading::projected(shape, &grades).filter(|_| first.contains(&f64::INFINITY)),
    }
}

fn names(routes: &[Route]) -> String {
    let name = |route: &Route| match route {
        Route::Cholesky { rough } => if *rough { "rough" } else { "cholesky" }.into(),
        Route::DualCholesky { rough } => if *rough { "rough-dual" } else { "dual" }.into(),
        Route::Smoother => "smoother".into(),
        Route::Qr => "qr".into(),
        Route::Elimination => "levels".into(),
        Route::Together(_) => "together".into(),
        Route::Spectrum(decomposition) => format!("{decomposition:?}"),
        Route::Cg(stop) => if stop.steps.is_some() { "brief-cg" } else { "cg" }.into(),
    };
    Vec::<String>::from_iter(routes.iter().map(name)).join(" ")
}

#[test]
fn the_routes_follow_from_shape_grades_and_request() {
    const FREE: f64 = f64::INFINITY;
    type Row = ((usize, usize), bool, &'static [f64], usize, &'static str);
    let table: [Row; 20] = [
        ((442, 10), false, &[], 1, "cholesky Gram Svd cg"),
        ((442, 10), false, &[], 100, "Gram Svd cholesky cg"),
        ((442, 10), false, &[1e3], 100, "Gram BalancedGram Svd cholesky cg"),
        ((442, 10), false, &[1e14], 100, "BalancedGram Svd cholesky cg"),
        ((442, 10), false, &[FREE], 100, "BalancedGram Svd cholesky cg"),
        ((50_000, 500), false, &[], 1, "rough cholesky Gram Svd cg"),
        ((1000, 20_000), false, &[], 1, "rough-dual dual Kernel Svd cg"),
        ((1000, 1500), false, &[], 1, "dual cholesky Kernel Svd cg"),
        ((1000, 20_000), false, &[], 100, "Kernel Svd dual cg"),
        ((1000, 20_000), false, &[1e14], 100, "BorderedKernel Svd dual cg"),
        ((1000, 20_000), false, &[FREE], 1, "rough-dual dual Kernel BorderedKernel Svd cg"),
        ((100_000, 4000), true, &[], 1, "brief-cg cholesky Gram Svd cg"),
        ((4000, 100_000), true, &[], 100, "together Kernel dual cg"),
        ((8000, 50_000), true, &[1e6], 100, "together cg BorderedKernel dual"),
        ((4000, 100_000), true, &[1e14], 100, "brief-cg BorderedKernel dual cg"),
        ((11_000, 100_000), true, &[], 1, "together cg dual Kernel"),
        ((100, 100_000), true, &[], 1, "dual Kernel Svd cg"),
        ((100_000, 5000), true, &[], 1, "cg cholesky Gram Svd"),
        ((100_000, 50_000), true, &[], 100, "together cg"),
        ((30_000, 30_000), false, &[], 1, "cg"),
    ];
    for (shape, sparse, first, alphas, expected) in table {
        let job = job(
            shape,
            sparse,
            if alphas == 1 { Purpose::OneFit } else { Purpose::Analysis },
            first,
        );
        assert_eq!(
            names(&job.routes(AUTO, (alphas, alphas), None)),
            expected,
            "{shape:?} {first:?} at {alphas} α"
        );
    }
}

#[test]
fn methods_and_circumstances_change_the_routes() {
    let (tall, large) = (
        job((442, 10), false, Purpose::Analysis, &[]),
        job((9000, 5000), true, Purpose::OneFit, &[]),
    );
    let summed = Job { has_rows: false, first_pass: Depth::Root, ..tall.clone() };
    let fold = job((4000, 5000), true, Purpose::Fold(large.shape), &[]);
    let capped = Method::Auto(Stop { residual: None, steps: Some(9) });
    let table = [
        (&tall, Method::Cholesky, None, "cholesky"),
        (&tall, Method::Eigen, None, "Gram"),
        (&tall, Method::Qr, None, "qr"),
        (&tall, Method::Svd, None, "Svd"),
        (&tall, Method::Cg(Stop::default()), None, "cg"),
        (&tall, AUTO, Some(Gram), "Gram cholesky Gram Svd cg"),
        (&tall, capped, None, "cholesky Gram Svd cg"),
        (&large, capped, None, "brief-cg"),
        (&summed, AUTO, None, "cholesky Svd"),
        (&fold, AUTO, None, "together cg dual cholesky Kernel Svd"),
    ];
    for (job, method, known, expected) in table {
        assert_eq!(
            names(&job.routes(method, (1, 1), known)),
            expected,
            "{method:?} on {:?}",
            job.shape
        );
    }
}

#[test]
fn the_border_is_the_few_columns_that_dwarf_the_rest() {
    let many_free = [f64::INFINITY; 300];
    let table: [(&[f64], &[usize]); 5] = [
        (&[], &[]),
        (&[1e3], &[]),
        (&[1.0, 1e12, 0.0, f64::INFINITY], &[1, 3]),
        (&[1e-12], &[]),
        (&many_free, &[]),
    ];
    for (first, expected) in table {
        assert_eq!(
            job((500, 1000), false, Purpose::OneFit, first).grading.border,
            expected,
            "{first:?}"
        );
    }
}

#[test]
fn an_iteration_keeps_apart_only_what_dwarfs_the_columns_left_over() {
    let shape = job((500, 1000), true, Purpose::OneFit, &[]).shape;
    for (coded, expected) in [(3, 4), (300, 1)] {
        let grades = [vec![1e20], vec![1e12; coded], vec![1.0; 999 - coded]].concat();
        assert_eq!(Grading::iterative_border(shape, &grades), Vec::from_iter(0..expected));
    }
}

#[test]
fn indicators_are_eliminated_while_the_rest_is_small() {
    let table = [
        (73_421, 2972, 1143, true),
        (8129, 2900, 11, true),
        (1_000_000, 100_000, 2500, true),
        (1_000_000, 100_000, 5000, false),
        (10_000, 150, 800, false),
    ];
    for (rows, levels, rest, expected) in table {
        let mut job = job((rows, levels + rest), true, Purpose::Analysis, &[]);
        let indicators = crate::design::Indicators { start: 0, end: levels, pairs: 50 * rows };
        job.shape.indicators = Some(indicators);
        let eliminates = job.routes(AUTO, (20, 20), None).contains(&Route::Elimination);
        assert_eq!(eliminates, expected, "{levels} levels beside {rest} columns");
    }
}
