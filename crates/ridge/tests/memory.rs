//! Memory grows no faster than the job. This is its own binary, because it counts every allocation.

use peak_alloc::PeakAlloc;
use ridge::input::Features;
use ridge::{Criterion, Data, Dense, Folds, Grid, Penalty, Ridge, Rows, Sparse};

#[global_allocator]
static MEMORY: PeakAlloc = PeakAlloc;

/// The most bytes in use during `work`, beyond those before it. It runs twice, as the first time
/// also pays for the backend's packing buffers, which it keeps.
fn peak<T>(work: impl Fn() -> ridge::Result<T>) -> usize {
    work().unwrap();
    MEMORY.reset_peak_usage();
    let before = MEMORY.current_usage();
    work().unwrap();
    MEMORY.peak_usage() - before
}

/// One test, since the count is of the whole process.
#[test]
fn memory() {
    a_fit_needs_a_small_share_of_the_size_of_x();
    folds_do_not_multiply_by_threads();
    wide_sparse_streams_stay_sparse();
    wide_statistics_need_no_square_matrix();
}

fn random(count: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(|_| random.f64()).collect()
}

/// Rows that can only be replayed.
struct Stream<'a>(Data<'a>);

impl Rows for Stream<'_> {
    fn rows(&self) -> usize {
        self.0.rows()
    }

    fn features(&self) -> usize {
        self.0.features()
    }

    fn targets(&self) -> usize {
        1
    }

    fn replay(&self, visit: &mut dyn FnMut(&Data<'_>) -> ridge::Result<()>) -> ridge::Result<()> {
        visit(&self.0)
    }
}

fn folds_do_not_multiply_by_threads() {
    let (rows, features, folds, threads) = (4000, 300, 40, 4);
    let (values, pool) = (
        random(rows * features),
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap(),
    );
    let (x, y) = (Dense::row_major(&values, rows, features).unwrap(), &values[..rows]);
    let ridge =
        Ridge::select(Criterion::KFold(Folds::shuffled(folds, 0))).grid(Grid::alphas([1.0]));
    let data = Data::new(&x, y).unwrap();
    for rows in [&data as &dyn Rows, &Stream(data.clone())] {
        let squares = peak(|| pool.install(|| ridge.fit_rows(rows))) / (8 * features * features);
        assert!(squares < 2 * folds + 4 * threads, "{squares} matrices");
    }
}

fn wide_sparse_streams_stay_sparse() {
    let (rows, features) = (300, 100_000);
    let (starts, indices) =
        (Vec::from_iter((0..=rows).map(|i| 2 * i)), Vec::from_iter((0..2 * rows).map(|k| 150 * k)));
    let (values, y) = (random(2 * rows), random(rows));
    let x = Sparse::csr(rows, features, &starts, &indices, &values).unwrap();
    let stream = Stream(Data::new(&x, &y).unwrap());
    let bytes = peak(|| Ridge::new(Penalty::Alpha(1.0)).threads(2).fit_rows(&stream));
    assert!(bytes < 8 * rows * features / 8, "{bytes} bytes");
}

fn wide_statistics_need_no_square_matrix() {
    let (rows, features) = (40, 5000);
    let (values, y) = (random(rows * features), random(rows));
    let x = Dense::row_major(&values, rows, features).unwrap();
    let data = Data::new(&x, &y).unwrap();
    let analysis = Ridge::new(Penalty::Alpha(1.0)).analyze(&data).unwrap();
    let bytes =
        peak(|| Ok((analysis.standard_errors(0)?, analysis.posterior_deviations(0, None)?)));
    assert!(bytes < 8 * size_of_val(&values[..]), "{bytes} bytes");
}

fn a_fit_needs_a_small_share_of_the_size_of_x() {
    let (rows, features, mut random) = (100_000, 50, fastrand::Rng::with_seed(1));
    let values: Vec<f64> = (0..rows * features).map(|_| random.f64()).collect();
    let narrow: Vec<f32> = values.iter().map(|&value| value as f32).collect();
    let y: Vec<f64> = (0..rows).map(|i| values[i] + random.f64()).collect();
    let starts: Vec<usize> = (0..=rows).collect();
    let indices: Vec<u32> = (0..features as u32).cycle().take(rows).collect();
    let layouts = [
        Features::Dense(Dense::row_major(&values, rows, features).unwrap()),
        Features::Dense(Dense::column_major(&values, rows, features).unwrap()),
        Features::Dense(Dense::row_major(&narrow, rows, features).unwrap()),
        Features::Sparse(Sparse::csr(rows, features, &starts, &indices, &values[..rows]).unwrap()),
    ];
    let fixed = Ridge::new(Penalty::Alpha(1.0));
    let folds = Ridge::select(Criterion::KFold(Folds::shuffled(5, 0)));
    for ridge in
        [fixed.clone(), fixed.solver(ridge::solver::Qr), Ridge::auto().standardize(true), folds]
    {
        for x in &layouts {
            let bytes = peak(|| ridge.clone().threads(2).fit(x, &y));
            assert!(bytes < size_of_val(&values[..]) / 6, "{bytes} bytes");
        }
    }
}
