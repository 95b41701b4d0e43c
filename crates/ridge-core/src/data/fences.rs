//! Which values of a column are far out.

/// The limits past which one of `sorted` values is far out: half its range beyond the bulk, which is
/// all but a two-hundredth at each end. A few typos do not widen them.
///
/// # Panics
/// If there are no values.
pub fn fences(sorted: &[f64]) -> [f64; 2] {
    let count = sorted.len();
    let trimmed = (count / 200).max((count / 20).min(2));
    let (low, high) = (sorted[trimmed], sorted[count - 1 - trimmed]);
    let reach = if high > low { (high - low) / 2.0 } else { f64::INFINITY };
    [low - reach, high + reach]
}

/// The least and the greatest of `sorted` values that are within their `fences`.
pub fn usual_range(sorted: &[f64]) -> [f64; 2] {
    let [low, high] = fences(sorted);
    [sorted.partition_point(|&x| x < low), sorted.partition_point(|&x| x <= high) - 1]
        .map(|at| sorted[at])
}
