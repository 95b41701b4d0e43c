//! Tall data is never copied whole. This is its own binary, because it counts every allocation.

use peak_alloc::PeakAlloc;
use ridge::{Criterion, Dense, Features, Folds, Penalty, Ridge, Sparse};

#[global_allocator]
static MEMORY: PeakAlloc = PeakAlloc;

/// The most bytes in use during the fit, beyond those before it.
fn peak(ridge: &Ridge, x: &Features<'_>, y: &[f64]) -> usize {
    MEMORY.reset_peak_usage();
    let before = MEMORY.current_usage();
    ridge.fit(x, y).unwrap();
    MEMORY.peak_usage() - before
}

#[test]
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
            // The first fit also pays for the backend's packing buffers, which it keeps.
            let bytes = [0, 1].map(|_| peak(&ridge.clone().threads(2), x, &y))[1];
            assert!(bytes < size_of_val(&values[..]) / 6, "{bytes} bytes");
        }
    }
}
