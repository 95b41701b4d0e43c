//! Householder QR from faer's reflections.
//!
//! faer's own QR drops a column whose remainder is under 16·rows·ε of its norm. Core needs that
//! remainder, and decides the rank itself.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::householder::{
    apply_block_householder_transpose_on_the_left_in_place_scratch as reflect_scratch,
    apply_block_householder_transpose_on_the_left_in_place_with_conj as reflect,
    make_householder_in_place,
};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Conj, MatMut, MatRef, Par};
use ridge_core::Mat;

/// Fewer cells than this are updated faster by one thread.
const PARALLEL_CELLS: usize = 256 * 256;

/// The R of `a` = QR, with as many rows as the smaller side.
pub(crate) fn r_factor(a: MatRef<'_, f64>, par: Par) -> Mat {
    let (rows, cols) = a.shape();
    let mut work = a.to_owned();
    let mut taus = vec![0.0; rows.min(cols)];
    let block = match taus.len() {
        ..24 => 1,
        24..192 => 8,
        _ => 64,
    };
    let mut scratch = MemBuffer::new(reflect_scratch::<f64>(rows, block, cols));
    factor(work.as_mut(), &mut taus, block, par, MemStack::new(&mut scratch));
    Mat::from_fn(taus.len(), cols, |i, j| if i <= j { work[(i, j)] } else { 0.0 })
}

/// Leaves R in the upper triangle, and below it the v of each reflection I − vvᵀ/τ.
fn factor(mut a: MatMut<'_, f64>, taus: &mut [f64], block: usize, par: Par, stack: &mut MemStack) {
    let mut t = faer::Mat::zeros(block, block);
    for taus in taus.chunks_mut(block) {
        let width = taus.len();
        let (mut panel, mut rest) = a.split_at_col_mut(width);
        if width == 1 {
            let (mut head, tail) = panel.rb_mut().col_mut(0).split_at_row_mut(1);
            taus[0] = make_householder_in_place(&mut head[0], tail).tau;
        } else {
            factor(panel.rb_mut(), taus, block / 8, par, stack);
        }
        if rest.ncols() > 0 {
            let par = if rest.nrows() * rest.ncols() < PARALLEL_CELLS { Par::Seq } else { par };
            let mut t = t.get_mut(..width, ..width);
            block_factor(t.rb_mut(), panel.rb(), taus, par);
            reflect(panel.rb(), t.rb(), Conj::No, rest.rb_mut(), par, stack);
        }
        a = rest.get_mut(width.., ..);
    }
}

/// The T with which the reflections multiply to I − VT⁻¹Vᵀ: τ on the diagonal, and VᵀV above.
fn block_factor(mut t: MatMut<'_, f64>, v: MatRef<'_, f64>, taus: &[f64], par: Par) {
    use BlockStructure::{Rectangular, StrictTriangularUpper, UnitTriangularLower};
    if taus.len() > 1 {
        let (top, bottom) = v.split_at_row(taus.len());
        for (accum, v, shape) in
            [(Accum::Replace, top, UnitTriangularLower), (Accum::Add, bottom, Rectangular)]
        {
            let (t, above) = (t.rb_mut(), StrictTriangularUpper);
            triangular::matmul(
                t,
                above,
                accum,
                v.transpose(),
                shape.transpose(),
                v,
                shape,
                1.0,
                par,
            );
        }
    }
    taus.iter().enumerate().for_each(|(k, &tau)| t[(k, k)] = tau);
}
