//! NumPy arrays and SciPy matrices, borrowed without a copy.

use numpy::{
    Element, PyArrayDyn, PyArrayMethods, PyReadonlyArray1, PyReadonlyArrayDyn, PyUntypedArray,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use ridge::input::{Features, Number, Real, SparseIndex};
use ridge::{Dense, Mat, Sparse};

/// An aligned array of floats or integers, of one or two dimensions, with any strides.
pub struct Array<'py>(Box<dyn Cells + 'py>);

trait Cells {
    fn view(&self) -> Dense<'_>;
}

impl<T: Number + Element> Cells for PyReadonlyArrayDyn<'_, T> {
    fn view(&self) -> Dense<'_> {
        let size = |axis| self.shape().get(axis).copied().unwrap_or(1);
        let bytes = |axis| self.strides().get(axis).copied().unwrap_or(0);
        let step = |axis| bytes(axis) / size_of::<T>() as isize;
        // SAFETY: these are the array's own shape and strides, it is aligned, and the borrow
        // keeps it alive. As with NumPy's own routines, Python must not write to it meanwhile.
        unsafe { Dense::from_raw_parts(self.data(), size(0), size(1), step(0), step(1)) }
    }
}

impl<'py> FromPyObject<'_, 'py> for Array<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let untyped = object.cast::<PyUntypedArray>()?;
        if untyped.ndim() > 2 {
            return Err(PyValueError::new_err("expected an array of one or two dimensions"));
        }
        if !untyped.is_aligned() {
            return object.call_method0("copy")?.extract();
        }
        macro_rules! borrow {
            ($($type:ty),*) => {$(
                if let Ok(array) = object.cast::<PyArrayDyn<$type>>() {
                    return Ok(Array(Box::new(array.try_readonly()?)));
                }
            )*};
        }
        borrow!(f64, f32, i8, u8, i16, u16, i32, u32, i64, u64);
        object.cast::<PyArrayDyn<bool>>()?.call_method1("view", ("uint8",))?.extract()
    }
}

impl Array<'_> {
    /// A vector is one column, and a scalar one cell.
    pub fn view(&self) -> Dense<'_> {
        self.0.view()
    }

    /// The values, row by row, in `cols` columns.
    pub fn to_mat(&self, cols: usize) -> ridge::Result<Mat> {
        let view = self.view();
        let mut values = Vec::with_capacity(view.rows() * view.cols());
        (0..view.rows()).for_each(|i| values.extend((0..view.cols()).map(|j| view.get(i, j))));
        Mat::from_vec(values.len() / cols.max(1), cols, values)
    }
}

/// A contiguous vector in either of the two widths that SciPy uses.
pub enum Vector<'py, Usual: Element, Other: Element> {
    Usual(PyReadonlyArray1<'py, Usual>),
    Other(PyReadonlyArray1<'py, Other>),
}

#[derive(Clone, Copy)]
pub enum Slice<'a, Usual, Other> {
    Usual(&'a [Usual]),
    Other(&'a [Other]),
}

impl<'py, Usual: Element, Other: Element> Vector<'py, Usual, Other> {
    fn of(matrix: &Bound<'py, PyAny>, name: &str) -> PyResult<Self> {
        let numpy = matrix.py().import("numpy")?;
        let array = numpy.call_method1("require", (matrix.getattr(name)?, None::<&str>, "CA"))?;
        Ok(match array.extract() {
            Ok(usual) => Vector::Usual(usual),
            Err(_) => Vector::Other(array.extract()?),
        })
    }

    fn slice(&self) -> PyResult<Slice<'_, Usual, Other>> {
        Ok(match self {
            Vector::Usual(values) => Slice::Usual(values.as_slice()?),
            Vector::Other(values) => Slice::Other(values.as_slice()?),
        })
    }
}

/// A dense array, or a CSR or CSC matrix.
pub enum Matrix<'py> {
    Dense(Array<'py>),
    Sparse {
        layout: Layout,
        starts: Vector<'py, i32, i64>,
        indices: Vector<'py, i32, i64>,
        values: Vector<'py, f64, f32>,
    },
}

#[derive(Clone, Copy)]
pub struct Layout {
    rows: usize,
    cols: usize,
    by_row: bool,
}

impl<'py> FromPyObject<'_, 'py> for Matrix<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyUntypedArray>() {
            return object.extract().map(Matrix::Dense);
        }
        let (rows, cols) = object.getattr(intern!(object.py(), "shape"))?.extract()?;
        Ok(Matrix::Sparse {
            layout: Layout { rows, cols, by_row: object.getattr("format")?.eq("csr")? },
            starts: Vector::of(&object, "indptr")?,
            indices: Vector::of(&object, "indices")?,
            values: Vector::of(&object, "data")?,
        })
    }
}

/// A [`Matrix`] that can leave the interpreter's thread. Checking sparse indices takes a pass,
/// so that waits for [`View::features`].
#[derive(Clone, Copy)]
pub enum View<'a> {
    Dense(Dense<'a>),
    Sparse(Layout, [Slice<'a, i32, i64>; 2], Slice<'a, f64, f32>),
}

impl Matrix<'_> {
    pub fn view(&self) -> PyResult<View<'_>> {
        Ok(match self {
            Matrix::Dense(array) => View::Dense(array.view()),
            Matrix::Sparse { layout, starts, indices, values } => {
                View::Sparse(*layout, [starts.slice()?, indices.slice()?], values.slice()?)
            }
        })
    }
}

impl<'a> View<'a> {
    pub fn shape(&self) -> (usize, usize) {
        match self {
            View::Dense(x) => (x.rows(), x.cols()),
            View::Sparse(layout, ..) => (layout.rows, layout.cols),
        }
    }

    pub fn features(self) -> ridge::Result<Features<'a>> {
        let (layout, [starts, indices], values) = match self {
            View::Dense(x) => return Ok(Features::Dense(x)),
            View::Sparse(layout, indices, values) => (layout, indices, values),
        };
        let starts = match starts {
            Slice::Usual(starts) => starts.iter().copied().map(i64::from).collect(),
            Slice::Other(starts) => starts.to_vec(),
        };
        let sparse = match (indices, values) {
            (Slice::Usual(indices), Slice::Usual(values)) => layout.of(&starts, indices, values),
            (Slice::Usual(indices), Slice::Other(values)) => layout.of(&starts, indices, values),
            (Slice::Other(indices), Slice::Usual(values)) => layout.of(&starts, indices, values),
            (Slice::Other(indices), Slice::Other(values)) => layout.of(&starts, indices, values),
        };
        sparse.map(Features::Sparse)
    }
}

impl Layout {
    fn of<'a>(
        self,
        starts: &[i64],
        indices: &'a [impl SparseIndex],
        values: &'a [impl Real],
    ) -> ridge::Result<Sparse<'a>> {
        let compressed = if self.by_row { Sparse::csr } else { Sparse::csc };
        compressed(self.rows, self.cols, starts, indices, values)
    }
}
