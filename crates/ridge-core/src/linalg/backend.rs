//! The kernels that core needs from a linear-algebra library.

use super::{Mat, MatMut, MatRef};

/// What a product does with the old contents of its output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    /// Overwrites them.
    Replace,
    /// Adds to them.
    Add,
}

/// Dense kernels. A backend holds no ridge logic.
///
/// Core passes matrices whose shapes agree and have no side of 0. `threads` is the most threads
/// of the current rayon pool that a kernel may use; using one is always right.
/// [`conformance::check`](crate::conformance::check) tests an implementation.
pub trait Backend: Send + Sync {
    /// A short lower-case name, which models record.
    fn name(&self) -> &'static str;

    /// Writes or adds a·b to `out`.
    fn product(&self, out: MatMut<'_>, write: Write, a: MatRef<'_>, b: MatRef<'_>, threads: usize);

    /// Adds aᵀa to the lower triangle of `out`. The rest of `out` may change in any way.
    fn gram(&self, out: MatMut<'_>, a: MatRef<'_>, threads: usize) {
        gram_by_blocks(out, a, |out, a, b| self.product(out, Write::Add, a, b, threads));
    }

    /// Whether [`Backend::gram_f32`] is implemented. Core refines what it gets from it in `f64`.
    fn has_gram_f32(&self) -> bool {
        false
    }

    /// [`Backend::gram`] in `f32`, on one thread. Called only if [`Backend::has_gram_f32`].
    fn gram_f32(&self, _out: MatMut<'_, f32>, _a: MatRef<'_, f32>) {}

    /// Factors a symmetric matrix, of which both triangles are given, as RᵀR.
    ///
    /// R is the upper triangle of the result, whose lower triangle may hold anything.
    /// `None` means that the matrix is not positive definite.
    fn cholesky(&self, matrix: Mat, threads: usize) -> Option<Mat>;

    /// Replaces each row b of `rows` by the x with Rx = b, or with Rᵀx = b if `transposed`.
    ///
    /// R is the upper triangle of `r`, and has no zero on its diagonal.
    fn solve_triangular(&self, r: &Mat, transposed: bool, rows: &mut Mat, threads: usize);

    /// The upper-triangular R of an unpivoted QR factorisation, with min(rows, cols) rows.
    fn qr(&self, matrix: &Mat, threads: usize) -> Mat;

    /// The eigenvalues, in any order, of a symmetric matrix of which both triangles are given,
    /// and the unit eigenvectors as rows. `None` means that the iteration did not converge.
    fn eigen(&self, matrix: &Mat, threads: usize) -> Option<(Vec<f64>, Mat)>;

    /// The left singular vectors, as rows in any order, of a matrix with no more rows than
    /// columns: the square Uᵀ of its thin SVD. `None` means that the iteration did not converge.
    fn left_singular_vectors(&self, matrix: &Mat, threads: usize) -> Option<Mat>;
}

impl<B: Backend + ?Sized> Backend for std::sync::Arc<B> {
    fn name(&self) -> &'static str {
        (**self).name()
    }

    fn product(&self, out: MatMut<'_>, write: Write, a: MatRef<'_>, b: MatRef<'_>, threads: usize) {
        (**self).product(out, write, a, b, threads);
    }

    fn gram(&self, out: MatMut<'_>, a: MatRef<'_>, threads: usize) {
        (**self).gram(out, a, threads);
    }

    fn has_gram_f32(&self) -> bool {
        (**self).has_gram_f32()
    }

    fn gram_f32(&self, out: MatMut<'_, f32>, a: MatRef<'_, f32>) {
        (**self).gram_f32(out, a);
    }

    fn cholesky(&self, matrix: Mat, threads: usize) -> Option<Mat> {
        (**self).cholesky(matrix, threads)
    }

    fn solve_triangular(&self, r: &Mat, transposed: bool, rows: &mut Mat, threads: usize) {
        (**self).solve_triangular(r, transposed, rows, threads);
    }

    fn qr(&self, matrix: &Mat, threads: usize) -> Mat {
        (**self).qr(matrix, threads)
    }

    fn eigen(&self, matrix: &Mat, threads: usize) -> Option<(Vec<f64>, Mat)> {
        (**self).eigen(matrix, threads)
    }

    fn left_singular_vectors(&self, matrix: &Mat, threads: usize) -> Option<Mat> {
        (**self).left_singular_vectors(matrix, threads)
    }
}

/// Adds aᵀa to the lower triangle of `out` with a general product, skipping most of the upper.
///
/// `add_product(out, a, b)` must add a·b to `out`.
pub fn gram_by_blocks<T: Copy + Default>(
    mut out: MatMut<'_, T>,
    a: MatRef<'_, T>,
    add_product: impl Fn(MatMut<'_, T>, MatRef<'_, T>, MatRef<'_, T>),
) {
    // Thinner blocks waste fewer flops, and make the library pack its operands more often.
    let block = (a.cols / 8).next_multiple_of(8).clamp(48, 256);
    for top in (0..a.cols).step_by(block) {
        let end = (top + block).min(a.cols);
        add_product(out.block(top..end, 0..end), a.col_range(top..end).t(), a.col_range(0..end));
    }
}
