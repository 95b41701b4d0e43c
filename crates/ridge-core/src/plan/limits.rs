//! The planner's thresholds.

use crate::summary::Shape;

/// The estimated relative error that coefficients may have: a tenth of the promise.
pub const TOLERANCE: f64 = 1e-10;
/// A solve with an estimated relative error up to this is a safe basis for refinement.
pub const REFINABLE: f64 = 1e-4;
/// The same for an `f32` product, whose error estimate is far from tight.
pub const ROUGH_REFINABLE: f64 = 3e-2;
/// The rows and columns of a sample that shows beforehand when that cannot be met.
pub const CORNER: (usize, usize) = (256, 64);
/// The error up to which a spectrum can say where to look for α, though not what the scores are.
pub const SCOUTING: f64 = 1e-3;
/// The relative residual of conjugate gradients, where only held-out errors are wanted.
pub const FOLD_RESIDUAL: f64 = 1e-10;

/// The steps that a block of cases may take where nothing else is affordable.
pub const PATIENT_STEPS: usize = 5000;

/// The largest smaller side for a direct method: dense, and sparse, where iterating is cheap.
pub const DIRECT_SIDE: usize = 20_000;
pub const DIRECT_SPARSE_SIDE: usize = 4096;
/// The same for the evidence of sparse data, where the alternative is a search by k-fold.
pub const EVIDENCE_SPARSE_SIDE: usize = 6000;
/// The most numbers in the kernels of all the groups: 8 GB.
pub const KERNEL_CELLS: usize = 1 << 30;
/// Products with a group of fewer columns than this take less time than reading its kernel.
pub const NARROW_GROUP: usize = 50;
/// A search for the penalties of wide groups first compresses them, if that leaves this many times fewer columns.
pub const COMPRESSION: usize = 2;
/// Past this work, some 10 s on two cores, targets share sets of penalties.
pub const EACH_TARGET_FLOPS: f64 = 5e11;
/// Up to this smaller side, targets with their own penalties take a thread each.
pub const SIDE_BY_SIDE: usize = 2000;
/// Up to this smaller side, and so many rows for each feature, the evidence has several starts.
pub const MORE_STARTS: (usize, usize) = (200, 10);
/// More folds are less pessimistic, and nesting takes this many up to that smaller side.
pub const NESTED_FOLDS: usize = 10;
pub const NESTED_SIDE: usize = 600;
/// The least and the most rows of a held-out pass that must cost a fraction of the fit.
pub const SAMPLED_ROWS: (usize, usize) = (2000, 30_000);
/// The most rows of an exact kernel fit that chooses α, and the centres that stand in past that.
pub const KERNEL_SELECTION_ROWS: usize = 4000;
pub const KERNEL_CENTRES: usize = 2000;
/// Dense rows are searched for indicators from this many features, up to this share of non-zeros.
pub const CODED: (usize, f64) = (500, 0.05);
/// The most cells of wide sparse rows that are made dense for an SVD: 1 GB.
pub const DENSE_CELLS: usize = 1 << 27;
/// Past this many features, wide data does without XᵀX even where it has no other factorisation.
pub const WIDE_GRAM_FEATURES: usize = 2000;
/// An eigendecomposition costs more than this many Cholesky factorisations.
pub const FEW_ALPHAS: usize = 8;
/// With this many times more features than rows, a spectrum costs less than factoring XᵀX.
pub const WASTEFUL_GRAM: usize = 4;
/// Balancing columns whose grades are within this ratio gains nothing.
pub const ALIKE: f64 = 10.0;
/// A column is dominant when its grade is this many times a typical eigenvalue.
pub const DOMINANT: f64 = 1e4;
/// Up to this many times, as the counts of the commonest words are, it costs an iteration few steps.
pub const KERNEL_DOMINANCE: f64 = 1e6;

/// Up to this many products, a precise pass takes about 0.1 ms.
pub const POLISHED_PRODUCTS: usize = 100_000;
/// And up to this many, about 20 ms.
pub const SMALL_PRODUCTS: usize = 20_000_000;
/// On large data, leave-one-out refits this many rows for digits that hardly show.
pub const REFITTED_ROWS: usize = 4;
/// The most numbers in the solutions that one Krylov space carries along: 500 MB.
pub const SHIFTED_CELLS: usize = 1 << 26;
/// The most numbers that the folds' moments may hold together: 2 GB.
const FOLD_CELLS: usize = 1 << 28;

/// The products in a pass that multiplies each value by `count` vectors.
pub fn products(shape: Shape, count: usize) -> usize {
    (shape.rows * shape.features).saturating_mul(count)
}

/// Whether halving the product's cost pays for the passes that refine it.
pub fn rough_product_pays(shape: Shape) -> bool {
    !shape.sparse && shape.side() >= 320 + 24 * (shape.targets - 1)
}

/// Whether solving for each row, and not for each target, pays for one more pass over the targets.
pub fn smoother_pays(shape: Shape) -> bool {
    !shape.sparse && !shape.wide && shape.targets >= shape.rows * 3 / 2 && shape.features >= 200
}

/// Each column of a border takes a pass, and a few vectors as long as the coefficients.
pub fn max_border(shape: Shape) -> usize {
    ((1 << 25) / shape.features).clamp(8, 256)
}

/// Whether to keep `size` numbers for each of `folds` and merge them, or to scan each training set.
/// Merging takes folds² steps, which for very many folds is the slower.
pub fn keeps_folds(rows: usize, folds: usize, size: usize) -> bool {
    folds <= (rows / 30).clamp(16, 1024) && folds * size <= FOLD_CELLS
}
