//! How well scores rank the rows of one class above the others.

/// The receiver operating characteristic.
#[derive(Clone, Debug, PartialEq)]
pub struct Roc {
    /// The weighted shares of the other rows and of the class's that lie above a threshold, as that
    /// falls: from (0, 0) to (1, 1).
    pub points: Vec<(f64, f64)>,
}

impl Roc {
    /// From each row's score, whether it is of the class, and its weight. `None` without both kinds.
    pub fn new(rows: impl IntoIterator<Item = (f64, bool, f64)>) -> Option<Roc> {
        let mut rows = Vec::from_iter(rows);
        rows.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let (mut sums, mut points) = ([0.0; 2], vec![(0.0, 0.0)]);
        for tied in rows.chunk_by(|a, b| a.0 == b.0) {
            tied.iter().for_each(|&(_, is_of, weight)| sums[usize::from(is_of)] += weight);
            points.push((sums[0], sums[1]));
        }
        points.iter_mut().for_each(|point| *point = (point.0 / sums[0], point.1 / sums[1]));
        (sums[0] > 0.0 && sums[1] > 0.0).then_some(Roc { points })
    }

    /// The AUC: the chance that a row of the class outranks another row. A tie counts half.
    pub fn area(&self) -> f64 {
        self.points.windows(2).map(|two| (two[1].0 - two[0].0) * two[0].1.midpoint(two[1].1)).sum()
    }
}
