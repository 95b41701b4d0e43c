//! Every way that the same rows can reach the library.

use std::sync::Arc;

use ridge::backend::Backend;
use ridge::input::Features;
use ridge::{Accumulator, Data, Dense, Grid, Mat, Model, ModelPath, Result, Ridge, Rows, Sparse};

use super::Case;

pub fn backends() -> Vec<Arc<dyn Backend>> {
    ["faer", "nalgebra", "ndarray"].into_iter().filter_map(ridge::backend_named).collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    RowMajor,
    ColumnMajor,
    /// Only for values that `f32` holds exactly.
    Single,
    Csr,
    Csc,
    /// Replayed in dense batches of this many rows.
    Streamed(usize),
    /// Replayed in sparse batches of this many rows.
    StreamedSparse(usize),
}

impl Layout {
    pub fn all_for(case: &Case) -> Vec<Layout> {
        use Layout::*;
        let batch = case.rows() / 3 + 1;
        let mut all = vec![RowMajor, ColumnMajor, Csr, Csc, Streamed(batch)];
        if case.rows() <= 100 {
            all.extend([Streamed(1), StreamedSparse(batch)]);
        }
        let values = case.x.as_slice().iter().chain(case.y.as_slice());
        all.extend(
            values.into_iter().all(|&value| f64::from(value as f32) == value).then_some(Single),
        );
        all
    }

    /// Hands the case's rows to `work` in this layout.
    pub fn with<T>(self, case: &Case, work: impl FnOnce(&dyn Rows) -> Result<T>) -> Result<T> {
        let (n, p, t) = (case.rows(), case.features(), case.y.cols());
        let run = |x: Features<'_>, y: Dense<'_>, work: &mut dyn FnMut(&dyn Rows) -> Result<T>| {
            let data = Data::new(&x, &y)?;
            let plain = case.weights.iter().all(|&weight| weight == 1.0);
            work(&if plain { data } else { data.weighted(&case.weights)? })
        };
        let mut work = Some(work);
        let work = &mut |rows: &dyn Rows| work.take().expect("it runs once")(rows);
        let y = Dense::row_major(case.y.as_slice(), n, t)?;
        match self {
            Layout::RowMajor => {
                run(Features::Dense(Dense::row_major(case.x.as_slice(), n, p)?), y, work)
            }
            Layout::ColumnMajor => {
                let (x, y) = (case.x.transposed(), case.y.transposed());
                let x = Dense::column_major(x.as_slice(), n, p)?;
                run(Features::Dense(x), Dense::column_major(y.as_slice(), n, t)?, work)
            }
            Layout::Single => {
                let narrow = |m: &Mat| m.as_slice().iter().map(|&v| v as f32).collect::<Vec<_>>();
                let (x, y) = (narrow(&case.x), narrow(&case.y));
                run(Features::Dense(Dense::row_major(&x, n, p)?), Dense::row_major(&y, n, t)?, work)
            }
            Layout::Csr => {
                let (starts, indices, values) = compressed(&case.x);
                run(Features::Sparse(Sparse::csr(n, p, &starts, &indices, &values)?), y, work)
            }
            Layout::Csc => {
                let (starts, indices, values) = compressed(&case.x.transposed());
                run(Features::Sparse(Sparse::csc(n, p, &starts, &indices, &values)?), y, work)
            }
            Layout::Streamed(size) => work(&Stream::new(case, size, Layout::RowMajor)),
            Layout::StreamedSparse(size) => work(&Stream::new(case, size, Layout::Csr)),
        }
    }
}

/// The starts, indices and values of the non-zeros, row by row.
pub fn compressed(matrix: &Mat) -> (Vec<usize>, Vec<u32>, Vec<f64>) {
    let (mut starts, mut entries) = (vec![0], (Vec::new(), Vec::new()));
    for row in matrix.iter_rows() {
        entries.extend((0u32..).zip(row.iter().copied()).filter(|entry| entry.1 != 0.0));
        starts.push(entries.0.len());
    }
    (starts, entries.0, entries.1)
}

/// Rows that can only be replayed, as a file's can.
struct Stream<'a> {
    case: &'a Case,
    batches: Vec<Case>,
    layout: Layout,
}

impl<'a> Stream<'a> {
    fn new(case: &'a Case, size: usize, layout: Layout) -> Self {
        Stream { case, batches: case.batches(size), layout }
    }
}

impl Rows for Stream<'_> {
    fn rows(&self) -> usize {
        self.case.rows()
    }

    fn features(&self) -> usize {
        self.case.features()
    }

    fn targets(&self) -> usize {
        self.case.y.cols()
    }

    fn replay(&self, visit: &mut dyn FnMut(&Data<'_>) -> Result<()>) -> Result<()> {
        self.batches.iter().try_for_each(|batch| self.layout.with(batch, |rows| rows.replay(visit)))
    }
}

impl Case {
    pub fn batches(&self, size: usize) -> Vec<Case> {
        let rows: Vec<usize> = (0..self.rows()).collect();
        rows.chunks(size).map(|rows| self.pick_rows(rows)).collect()
    }

    pub fn data(&self) -> Data<'_> {
        Data::new(&self.x, &self.y).unwrap().weighted(&self.weights).unwrap()
    }

    /// Fits `ridge`, with this case's objective, by the plainest route.
    pub fn fit(&self, ridge: Ridge) -> Result<Model> {
        Layout::RowMajor.with(self, |rows| self.configure(ridge).fit_rows(rows))
    }

    /// One accumulator for each batch of `size` rows.
    pub fn accumulators(&self, ridge: &Ridge, size: usize) -> Result<Vec<Accumulator>> {
        self.batches(size).iter().map(|batch| ridge.accumulate(&batch.data())).collect()
    }
}

/// A backend and a layout.
pub struct Route<'a> {
    pub case: &'a Case,
    pub backend: Arc<dyn Backend>,
    pub layout: Layout,
}

impl<'a> Route<'a> {
    pub fn all(case: &'a Case) -> Vec<Self> {
        let layouts = Layout::all_for(case);
        let routes = |backend: Arc<dyn Backend>| {
            layouts.iter().map(move |&layout| Route { case, backend: backend.clone(), layout })
        };
        backends().into_iter().flat_map(routes).collect()
    }

    /// The row-major route of each backend.
    pub fn plain(case: &'a Case) -> Vec<Self> {
        backends()
            .into_iter()
            .map(|backend| Route { case, backend, layout: Layout::RowMajor })
            .collect()
    }

    /// Runs `work` with the case's objective, this backend and this layout.
    pub fn run<T>(
        &self,
        ridge: Ridge,
        work: impl FnOnce(Ridge, &dyn Rows) -> Result<T>,
    ) -> Result<T> {
        let ridge = self.case.configure(ridge).backend(self.backend.clone());
        self.layout.with(self.case, |rows| work(ridge, rows))
    }

    pub fn fit(&self, ridge: Ridge) -> Result<Model> {
        self.run(ridge, |ridge, rows| ridge.fit_rows(rows))
    }

    pub fn path(&self, grid: Grid) -> Result<ModelPath> {
        self.run(Ridge::auto(), |ridge, rows| ridge.into_path(grid).fit_rows(rows))
    }
}

impl std::fmt::Display for Route<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} [{} {:?}]", self.case.name, self.backend.name(), self.layout)
    }
}
