//! Numbering the distinct labels by hashing, where NumPy would sort every row.

use std::hash::Hash;

use foldhash::HashMap;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

type Indices<'py> = Bound<'py, PyArray1<isize>>;

/// For labels of `width` bytes each: the first row of each distinct one, and every row's number.
#[pyfunction]
pub fn factorize<'py>(
    py: Python<'py>,
    cells: PyReadonlyArray1<'py, u8>,
    width: usize,
) -> PyResult<(Indices<'py>, Indices<'py>)> {
    let cells = cells.as_slice()?;
    let (first_rows, codes) = py.detach(|| match width {
        8 => number(cells.as_chunks().0.iter().map(|&cell| u64::from_ne_bytes(cell))),
        4 => number(cells.as_chunks().0.iter().map(|&cell| u32::from_ne_bytes(cell))),
        _ => number(cells.chunks_exact(width.max(1))),
    });
    Ok((first_rows.into_pyarray(py), codes.into_pyarray(py)))
}

fn number<T: Hash + Eq>(labels: impl Iterator<Item = T>) -> (Vec<isize>, Vec<isize>) {
    let (mut seen, mut first_rows) = (HashMap::default(), Vec::new());
    let code = |(row, label)| {
        *seen.entry(label).or_insert_with(|| {
            first_rows.push(row as isize);
            first_rows.len() as isize - 1
        })
    };
    let codes = labels.enumerate().map(code).collect();
    (first_rows, codes)
}
