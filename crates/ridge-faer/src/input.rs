//! faer's matrices as data.

use faer::sparse::{
    SparseColMat, SparseColMatMut, SparseColMatRef, SparseRowMat, SparseRowMatMut, SparseRowMatRef,
};
use faer::{Col, ColMut, ColRef, Index, Mat, MatMut, MatRef, Row, RowRef};
use ridge_core::{
    Dense, Features, Input, Labels, Library, Many, One, Real, Result, Sparse, SparseIndex, Target,
};

use crate::Faer;

impl Library for Faer {
    type Matrix = Mat<f64>;
    type Vector = Col<f64>;

    fn vector(values: Vec<f64>) -> Col<f64> {
        ColRef::from_slice(&values).to_owned()
    }

    fn matrix(values: ridge_core::Mat) -> Mat<f64> {
        MatRef::from_row_major_slice(values.as_slice(), values.rows(), values.cols()).to_owned()
    }
}

fn dense<T: Real>(x: MatRef<'_, T>) -> Result<Features<'_>> {
    let (rows, cols) = x.shape();
    // SAFETY: these are the parts of a shared view, whose lifetime the result keeps.
    let x =
        unsafe { Dense::from_raw_parts(x.as_ptr(), rows, cols, x.row_stride(), x.col_stride()) };
    Ok(Features::Dense(x))
}

/// Reads `x` as compressed columns or, if `transposed`, as the compressed rows of its transpose.
fn sparse<I: Index + SparseIndex, T: Real>(
    x: SparseColMatRef<'_, I, T>,
    transposed: bool,
) -> Result<Features<'_>> {
    fn build<'a, S: SparseIndex, I: SparseIndex, T: Real>(
        (rows, cols): (usize, usize),
        transposed: bool,
        (starts, indices, values): (&[S], &'a [I], &'a [T]),
    ) -> Result<Sparse<'a>> {
        match transposed {
            true => Sparse::csr(cols, rows, starts, indices, values),
            false => Sparse::csc(rows, cols, starts, indices, values),
        }
    }
    let (structure, stored) = x.parts();
    if structure.col_nnz().is_none() {
        let parts = (structure.col_ptr(), structure.row_idx(), stored);
        return build(x.shape(), transposed, parts).map(Features::Sparse);
    }
    // faer allows spare room after each column, which holds no entries.
    let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for span in (0..x.ncols()).map(|j| structure.col_range(j)) {
        indices.extend_from_slice(&structure.row_idx()[span.clone()]);
        values.extend_from_slice(&stored[span]);
        starts.push(values.len());
    }
    let packed = build::<usize, I, T>(x.shape(), transposed, (&starts, &indices, &values))?;
    Ok(Features::Sparse(packed.into_owned()))
}

macro_rules! inputs {
    ($([$($generics:tt)*] $type:ty: |$this:ident| $features:expr;)*) => {$(
        impl<T: Real, $($generics)*> Input<Faer> for $type {
            fn features(&self) -> Result<Features<'_>> {
                use faer::reborrow::Reborrow;
                let $this = Reborrow::rb(self);
                $features
            }
        }
    )*};
}

inputs! {
    [] Mat<T>: |x| dense(x);
    [] MatRef<'_, T>: |x| dense(x);
    [] MatMut<'_, T>: |x| dense(x);
    [] Col<T>: |x| dense(x.as_mat());
    [] ColRef<'_, T>: |x| dense(x.as_mat());
    [] ColMut<'_, T>: |x| dense(x.as_mat());
    [] Row<T>: |x| dense(x.as_mat());
    [] RowRef<'_, T>: |x| dense(x.as_mat());
    [I: Index + SparseIndex] SparseColMat<I, T>: |x| sparse(x, false);
    [I: Index + SparseIndex] SparseColMatRef<'_, I, T>: |x| sparse(x, false);
    [I: Index + SparseIndex] SparseColMatMut<'_, I, T>: |x| sparse(x, false);
    [I: Index + SparseIndex] SparseRowMat<I, T>: |x| sparse(x.transpose(), true);
    [I: Index + SparseIndex] SparseRowMatRef<'_, I, T>: |x| sparse(x.transpose(), true);
    [I: Index + SparseIndex] SparseRowMatMut<'_, I, T>: |x| sparse(x.transpose(), true);
}

macro_rules! targets {
    ($count:ty: $($type:ty),*) => {$(
        impl<T: Real> Target<Faer> for $type {
            type Count = $count;
        }
    )*};
}

targets!(One: Col<T>, ColRef<'_, T>, ColMut<'_, T>);
targets!(Many: Mat<T>, MatRef<'_, T>, MatMut<'_, T>);

impl<T> Labels<Faer> for Col<T> {
    type Label = T;

    fn labels(&self) -> Vec<&T> {
        self.iter().collect()
    }
}
