//! The tests that every [`Backend`] must pass.
//!
//! Each kernel is compared with plain loops: in every layout, with padded leading dimensions, at
//! tiny and odd sizes, on dependent and badly scaled columns, and on one thread and two.
//! A backend's test is the one line `conformance::check(&MyBackend)`.

use fastrand::Rng;

use crate::data::{Input, Library};
use crate::linalg::{Backend, Mat, MatMut, MatRef, Write};

/// Runs the whole suite.
///
/// # Panics
/// At the first wrong result, naming the kernel and the case.
pub fn check(backend: &dyn Backend) {
    for threads in [1, 2] {
        let mut suite = Suite { backend, threads, rng: Rng::with_seed(threads as u64) };
        suite.products();
        suite.grams();
        suite.cholesky();
        suite.triangular_solves();
        suite.qr();
        suite.eigen();
        suite.singular_vectors();
    }
}

/// The rows of `x` as core reads them, for testing an [`Input`].
///
/// # Panics
/// If `x` is refused.
pub fn cells<L: Library>(x: &(impl Input<L> + ?Sized)) -> Vec<Vec<f64>> {
    let x = x.features().expect("the input is valid");
    x.copy_rows(0..x.rows()).iter_rows().map(<[f64]>::to_vec).collect()
}

/// Libraries change algorithm at about 5, 16, 64 and 128.
const SIZES: [usize; 10] = [1, 2, 3, 5, 6, 7, 17, 33, 70, 141];
/// What a kernel must leave between the rows of its output.
const PADDING: f64 = 77.0;

struct Suite<'a> {
    backend: &'a dyn Backend,
    threads: usize,
    rng: Rng,
}

impl Suite<'_> {
    fn products(&mut self) {
        let sides = [1, 2, 5, 6, 7, 40];
        let small = sides.iter().flat_map(|&m| sides.map(|k| sides.map(|n| (m, k, n)))).flatten();
        for (m, k, n) in small.chain([(131, 67, 75), (9, 300, 90), (1, 150, 300), (300, 150, 1)]) {
            let (a, b, old) = (self.random(m, k), self.random(k, n), self.random(m, n));
            let product = times(&a, &b);
            let sum = Mat::from_fn(m, n, |i, j| old[(i, j)] + product[(i, j)]);
            let unset = Mat::from_fn(m, n, |_, _| f64::NAN);
            for layout in 0..8 {
                let (a_rows, b_rows, pad) = (layout & 1 == 0, layout & 2 == 0, layout / 4 * 3);
                let (a, b) = (Stored::input(&a, a_rows, pad), Stored::input(&b, b_rows, pad));
                for (write, old, expected) in
                    [(Write::Replace, &unset, &product), (Write::Add, &old, &sum)]
                {
                    let case = format!("product {m}×{k}×{n}, layout {layout}, {write:?}");
                    let mut out = Stored::new(old, true, pad, PADDING);
                    self.backend.product(out.view_mut(), write, a.view(), b.view(), self.threads);
                    self.close(&case, &self.written(&case, &out), expected, |_, _| rounding(k));
                }
            }
        }
    }

    fn grams(&mut self) {
        for (rows, cols) in SIZES.iter().flat_map(|&cols| [1, 4, 37].map(|rows| (rows, cols))) {
            let (a, old) = (self.random(rows, cols), self.random(cols, cols));
            let gram = times(&a.transposed(), &a);
            let expected = Mat::from_fn(cols, cols, |i, j| old[(i, j)] + gram[(i, j)]);
            let lower = |out: Mat| upper(&out.transposed());
            let expected = lower(expected);
            for (row_major, pad) in [(true, 0), (true, 3), (false, 0), (false, 3)] {
                let case = format!("gram {rows}×{cols}, row-major {row_major}, padding {pad}");
                let a = Stored::input(&a, row_major, pad);
                let mut out = Stored::new(&old, true, pad, PADDING);
                let mut narrow = out.convert(|value| value as f32);
                self.backend.gram(out.view_mut(), a.view(), self.threads);
                let found = lower(self.written(&case, &out));
                self.close(&case, &found, &expected, |_, _| rounding(rows));
                if self.backend.has_gram_f32() {
                    self.backend.gram_f32(narrow.view_mut(), a.convert(|v| v as f32).view());
                    let found = lower(self.written(&case, &narrow.convert(f64::from)));
                    let limit = rounding(rows) / f64::EPSILON * f64::from(f32::EPSILON);
                    self.close(&format!("f32 {case}"), &found, &expected, |_, _| limit);
                }
            }
        }
    }

    fn cholesky(&mut self) {
        for size in SIZES {
            for (kind, a) in [("random", self.random(2 * size, size)), self.graded(2 * size, size)]
            {
                let case = format!("cholesky {size}, {kind}");
                let mut gram = times(&a.transposed(), &a);
                let r = self.backend.cholesky(gram.clone(), self.threads);
                self.same_gram(&case, &upper(&r.unwrap_or_else(|| self.fail(&case))), &a);
                for pivot in [-1.0, 0.0, f64::NAN] {
                    gram[(size - 1, size - 1)] = pivot;
                    if self.backend.cholesky(gram.clone(), self.threads).is_some() {
                        self.fail(&format!("{case}: accepted a diagonal of {pivot}"));
                    }
                }
            }
        }
    }

    fn triangular_solves(&mut self) {
        for (size, count) in SIZES.iter().flat_map(|&size| [1, 3, 20].map(|count| (size, count))) {
            let mut r = self.random(size, size);
            for i in 0..size {
                r[(i, i)] += (size as f64).copysign(r[(i, i)]);
                r.row_mut(i)[..i].fill(f64::NAN);
            }
            let x = self.random(count, size);
            for (transposed, factor) in [(false, upper(&r).transposed()), (true, upper(&r))] {
                let mut rows = times(&x, &factor);
                self.backend.solve_triangular(&r, transposed, &mut rows, self.threads);
                let case = format!("solve_triangular {count}×{size}, transposed {transposed}");
                self.close(&case, &rows, &x, |_, _| rounding(size));
            }
        }
    }

    fn qr(&mut self) {
        let shapes = SIZES.iter().flat_map(|&n| [(n, n), (2 * n + 1, n), (n.div_ceil(2), n + 1)]);
        for (rows, cols) in shapes {
            for (kind, a) in self.hard_matrices(rows, cols) {
                let case = format!("qr {rows}×{cols}, {kind}");
                let r = self.backend.qr(&a, self.threads);
                if r.rows() != rows.min(cols) || r != upper(&r) {
                    self.fail(&format!("{case}: R is not a triangle of the right height"));
                }
                self.same_gram(&case, &r, &a);
            }
        }
        // RᵀR cannot show a lost remainder. These columns are 1, 1 + gap·u and u + v, with
        // u and v orthogonal patterns of ±1, so that R is known exactly.
        for (rows, gap) in [(64, 2f64.powi(-30)), (20_000, 2f64.powi(-36))] {
            let sign = |bit: usize| if bit == 0 { 1.0 } else { -1.0 };
            let cell = |i, j| [1.0, 1.0 + gap * sign(i & 1), sign(i & 1) + sign(i & 2)][j];
            let r = self.backend.qr(&Mat::from_fn(rows, 3, cell), self.threads);
            let exact = [[1.0, 1.0, 0.0], [0.0, gap, 1.0], [0.0, 0.0, 1.0]];
            let found = Mat::from_fn(3, 3, |i, j| r[(i, j)].abs() / (rows as f64).sqrt());
            let limit = |i: usize, j: usize| if (i, j) == (1, 1) { 1e-2 * gap } else { 1e-2 };
            let case = format!("qr {rows}×3, nearly dependent");
            self.close(&case, &found, &Mat::from_fn(3, 3, |i, j| exact[i][j]), limit);
        }
    }

    fn eigen(&mut self) {
        for size in SIZES {
            let (noise, identity) = (self.random(size, size), Mat::identity(size));
            let symmetric = |i: usize, j: usize| noise[(i.min(j), i.max(j))];
            let mut cases = vec![("indefinite", Mat::from_fn(size, size, symmetric))];
            for (kind, slope) in [("clustered", 0.0), ("rising", 1.0), ("falling", -1.0)] {
                let diagonal = |i, j| identity[(i, j)] * (size as f64 + slope * i as f64);
                let cell = |i, j| diagonal(i, j) + 1e-8 * symmetric(i, j);
                cases.push((kind, Mat::from_fn(size, size, cell)));
            }
            let factors = self.hard_matrices(size + 2, size);
            cases.extend(factors.iter().map(|(kind, a)| (*kind, times(&a.transposed(), a))));
            for (kind, a) in cases {
                let case = format!("eigen {size}, {kind}");
                let found = self.backend.eigen(&a, self.threads);
                let (values, vectors) = found.unwrap_or_else(|| self.fail(&case));
                self.orthogonal(&case, &vectors, size);
                let scaled = Mat::from_fn(size, size, |k, j| values[k] * vectors[(k, j)]);
                let limit = rounding(size) * largest(&values);
                self.close(&case, &times(&vectors, &a), &scaled, |_, _| limit);
            }
        }
    }

    fn singular_vectors(&mut self) {
        let shapes = SIZES.iter().flat_map(|&n| [(n, n), (n.div_ceil(2), 2 * n + 1)]);
        for (rows, cols) in shapes {
            for (kind, a) in self.hard_matrices(rows, cols) {
                let case = format!("left_singular_vectors {rows}×{cols}, {kind}");
                let left = self.backend.left_singular_vectors(&a, self.threads);
                let left = left.unwrap_or_else(|| self.fail(&case));
                self.orthogonal(&case, &left, rows);
                // UᵀA = ΣVᵀ has orthogonal rows. Core polishes them, so half the digits do.
                let rotated = times(&left, &a);
                let gram = times(&rotated, &rotated.transposed());
                let diagonal = Mat::from_fn(rows, rows, |i, j| gram[(i, j)] * f64::from(i == j));
                let limit = 1e-7 * largest(gram.as_slice());
                self.close(&case, &gram, &diagonal, |_, _| limit);
            }
        }
    }

    fn random(&mut self, rows: usize, cols: usize) -> Mat {
        Mat::from_fn(rows, cols, |_, _| 2.0 * self.rng.f64() - 1.0)
    }

    /// Columns whose scales span sixteen orders, in no order.
    fn graded(&mut self, rows: usize, cols: usize) -> (&'static str, Mat) {
        let scales: Vec<f64> = (0..cols).map(|_| 10f64.powi(self.rng.i32(-8..=8))).collect();
        let mut a = self.random(rows, cols);
        a.scale_columns(&scales);
        ("graded", a)
    }

    fn hard_matrices(&mut self, rows: usize, cols: usize) -> Vec<(&'static str, Mat)> {
        let a = self.random(rows, cols);
        let build = |cell: &dyn Fn(usize, usize) -> f64| Mat::from_fn(rows, cols, cell);
        vec![
            self.graded(rows, cols),
            ("zero", Mat::zeros(rows, cols)),
            ("tiny", build(&|i, j| 1e-50 * a[(i, j)])),
            ("huge", build(&|i, j| 1e50 * a[(i, j)])),
            ("zero columns", build(&|i, j| a[(i, j)] * f64::from(j % 3 != 0))),
            ("repeated columns", build(&|i, j| a[(i, j / 2)])),
            ("nearly equal columns", build(&|i, j| a[(i, 0)] + 1e-11 * a[(i, j)])),
            ("ones, then one other", build(&|i, j| if j + 1 < cols { 1.0 } else { a[(i, j)] })),
            ("ones", build(&|_, _| 1.0)),
            ("centred indicators", build(&|i, j| f64::from(i % cols == j) - 1.0 / cols as f64)),
            ("random", a),
        ]
    }

    /// Checks RᵀR = AᵀA, each cell relative to the norms of its two columns.
    fn same_gram(&self, case: &str, r: &Mat, a: &Mat) {
        let gram = times(&a.transposed(), a);
        let limit = |i, j| rounding(a.rows()) * gram[(i, i)].sqrt() * gram[(j, j)].sqrt();
        self.close(case, &times(&r.transposed(), r), &gram, limit);
    }

    fn orthogonal(&self, case: &str, rows: &Mat, size: usize) {
        let (case, found) = (format!("{case}, orthogonality"), times(rows, &rows.transposed()));
        self.close(&case, &found, &Mat::identity(size), |_, _| rounding(size));
    }

    /// The cells of an output, once its padding is seen to be untouched.
    fn written(&self, case: &str, out: &Stored<f64>) -> Mat {
        if out.values.chunks(out.stride).flat_map(|row| &row[out.cols..]).any(|&v| v != PADDING) {
            self.fail(&format!("{case}: wrote between the rows"));
        }
        out.view().to_mat()
    }

    fn close(&self, case: &str, found: &Mat, expected: &Mat, limit: impl Fn(usize, usize) -> f64) {
        if (found.rows(), found.cols()) != (expected.rows(), expected.cols()) {
            self.fail(&format!("{case}: the result has the wrong shape"));
        }
        for (i, j) in (0..found.rows()).flat_map(|i| (0..found.cols()).map(move |j| (i, j))) {
            let (found, expected, limit) = (found[(i, j)], expected[(i, j)], limit(i, j));
            if found.is_nan() || (found - expected).abs() > limit {
                self.fail(&format!(
                    "{case}: ({i}, {j}) is {found:e}, not {expected:e} ± {limit:e}"
                ));
            }
        }
    }

    fn fail(&self, case: &str) -> ! {
        panic!(
            "the {} backend, with threads = {}, failed {case}",
            self.backend.name(),
            self.threads
        )
    }
}

/// The error allowed in a sum of `terms` numbers of size 1.
fn rounding(terms: usize) -> f64 {
    16.0 * (terms + 2) as f64 * f64::EPSILON
}

fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, value| value.abs().max(most))
}

fn times(a: &Mat, b: &Mat) -> Mat {
    let mut out = Mat::zeros(a.rows(), b.cols());
    for (i, row) in a.iter_rows().enumerate() {
        for (factor, other) in row.iter().zip(b.iter_rows()) {
            out.row_mut(i).iter_mut().zip(other).for_each(|(sum, value)| *sum += factor * value);
        }
    }
    out
}

fn upper(a: &Mat) -> Mat {
    Mat::from_fn(a.rows(), a.cols(), |i, j| if i <= j { a[(i, j)] } else { 0.0 })
}

/// A matrix in a chosen layout. The allocation ends at the last cell, so that a memory checker
/// sees any access beyond it.
struct Stored<T> {
    values: Box<[T]>,
    rows: usize,
    cols: usize,
    stride: usize,
    row_major: bool,
}

impl Stored<f64> {
    fn new(a: &Mat, row_major: bool, pad: usize, filler: f64) -> Self {
        let lines = if row_major { a.clone() } else { a.transposed() };
        let stride = lines.cols() + pad;
        let cell = |k: usize| lines.row(k / stride).get(k % stride).copied().unwrap_or(filler);
        let values = (0..lines.rows() * stride - pad).map(cell).collect();
        Stored { values, rows: a.rows(), cols: a.cols(), stride, row_major }
    }

    /// NaN padding spoils any result that reads it.
    fn input(a: &Mat, row_major: bool, pad: usize) -> Self {
        Stored::new(a, row_major, pad, f64::NAN)
    }
}

impl<T: Copy> Stored<T> {
    fn convert<U>(&self, convert: impl Fn(T) -> U) -> Stored<U> {
        let &Stored { rows, cols, stride, row_major, .. } = self;
        let values = self.values.iter().copied().map(convert).collect();
        Stored { values, rows, cols, stride, row_major }
    }

    fn view(&self) -> MatRef<'_, T> {
        let &Stored { rows, cols, stride, row_major, .. } = self;
        MatRef { values: &self.values, rows, cols, stride, row_major }
    }

    fn view_mut(&mut self) -> MatMut<'_, T> {
        MatMut { values: &mut self.values, rows: self.rows, cols: self.cols, stride: self.stride }
    }
}
