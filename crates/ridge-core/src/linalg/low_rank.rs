//! Nearly dependent rows: a basis of them, and the thin product that they are.

use super::Mat;
use super::vector::{add_scaled, dot, norm, scale};

/// What may be left of each row, relative to its norm.
const TOLERANCE: f64 = 1e-12;

/// C and Q with `rows` = CᵀQ, by pivoted Gram–Schmidt. `None` if Q needs more than `most` rows.
pub(crate) fn low_rank(mut rows: Mat, most: usize) -> Option<(Mat, Mat)> {
    let sizes: Vec<f64> = rows.iter_rows().map(|row| norm(row).max(f64::MIN_POSITIVE)).collect();
    let (mut mixes, mut basis) = (Mat::zeros(0, rows.rows()), Mat::zeros(0, rows.cols()));
    loop {
        let left = rows.iter_rows().zip(&sizes).map(|(row, size)| norm(row) / size);
        let (pivot, worst) = left.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
        if worst <= TOLERANCE {
            return Some((mixes, basis));
        }
        if basis.rows() == most {
            return None;
        }
        let mut unit = rows.row(pivot).to_vec();
        scale(&mut unit, (worst * sizes[pivot]).recip());
        let along: Vec<f64> = rows.iter_rows().map(|row| dot(row, &unit)).collect();
        along.iter().enumerate().for_each(|(i, &along)| add_scaled(rows.row_mut(i), -along, &unit));
        mixes.push_row(&along);
        basis.push_row(&unit);
    }
}

/// The rows that do not depend on earlier ones, and an orthonormal basis of them, by Gram–Schmidt.
pub(crate) fn orthonormalise(rows: &Mat) -> (Vec<usize>, Mat) {
    let (mut places, mut basis) = (Vec::new(), Mat::zeros(0, rows.cols()));
    for (place, row) in rows.iter_rows().enumerate() {
        let mut rest = row.to_vec();
        for unit in basis.iter_rows().chain(basis.iter_rows()) {
            let along = dot(&rest, unit);
            add_scaled(&mut rest, -along, unit);
        }
        let size = norm(&rest);
        if size > TOLERANCE * norm(row) {
            scale(&mut rest, size.recip());
            basis.push_row(&rest);
            places.push(place);
        }
    }
    (places, basis)
}
