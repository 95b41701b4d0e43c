//! A backend that notes which kernels run, and can spoil what one of them returns.

use std::sync::{Arc, Mutex};

use ridge::backend::{Backend, MatMut, MatRef, Write};
use ridge::{DefaultBackend, Mat};

/// A kernel's name, and what to do to each value that it returns.
pub type Fault = (&'static str, fn(usize, f64) -> f64);

#[derive(Default)]
pub struct Spy {
    inner: DefaultBackend,
    fault: Option<Fault>,
    calls: Mutex<Vec<(&'static str, usize)>>,
}

impl Spy {
    pub fn new(fault: Option<Fault>) -> Arc<Spy> {
        Arc::new(Spy { fault, ..Spy::default() })
    }

    /// The most rows that `kernel` was given, or 0 if it never ran.
    pub fn largest(&self, kernel: &str) -> usize {
        let calls = self.calls.lock().unwrap();
        calls.iter().filter(|call| call.0 == kernel).map(|call| call.1).max().unwrap_or(0)
    }

    fn note(&self, kernel: &'static str, mut result: Mat) -> Mat {
        self.calls.lock().unwrap().push((kernel, result.rows()));
        if let Some((_, spoil)) = self.fault.filter(|fault| fault.0 == kernel) {
            result
                .as_mut_slice()
                .iter_mut()
                .enumerate()
                .for_each(|(k, value)| *value = spoil(k, *value));
        }
        result
    }
}

impl Backend for Spy {
    fn name(&self) -> &'static str {
        "spy"
    }

    fn product(&self, out: MatMut<'_>, write: Write, a: MatRef<'_>, b: MatRef<'_>, threads: usize) {
        self.inner.product(out, write, a, b, threads);
    }

    fn gram(&self, out: MatMut<'_>, a: MatRef<'_>, threads: usize) {
        self.inner.gram(out, a, threads);
    }

    fn has_gram_f32(&self) -> bool {
        true
    }

    fn gram_f32(&self, out: MatMut<'_, f32>, a: MatRef<'_, f32>) {
        self.calls.lock().unwrap().push(("f32", out.rows));
        self.inner.gram_f32(out, a);
    }

    fn cholesky(&self, matrix: Mat, threads: usize) -> Option<Mat> {
        Some(self.note("cholesky", self.inner.cholesky(matrix, threads)?))
    }

    fn solve_triangular(&self, r: &Mat, transposed: bool, rows: &mut Mat, threads: usize) {
        self.inner.solve_triangular(r, transposed, rows, threads);
        *rows = self.note("solve", std::mem::take(rows));
    }

    fn qr(&self, matrix: &Mat, threads: usize) -> Mat {
        self.note("qr", self.inner.qr(matrix, threads))
    }

    fn eigen(&self, matrix: &Mat, threads: usize) -> Option<(Vec<f64>, Mat)> {
        self.inner
            .eigen(matrix, threads)
            .map(|(values, vectors)| (values, self.note("eigen", vectors)))
    }

    fn left_singular_vectors(&self, matrix: &Mat, threads: usize) -> Option<Mat> {
        Some(self.note("svd", self.inner.left_singular_vectors(matrix, threads)?))
    }
}
