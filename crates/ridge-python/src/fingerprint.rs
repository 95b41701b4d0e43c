//! A hash of some rows, by which two passes over a cluster show that they saw the same ones.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use ridge::input::Features;
use ridge::{Dense, Rows};

use crate::convert::exception;
use crate::data::Data;

/// Rows that are hashed side by side, so that either layout is read from the cache.
const BLOCK: usize = 64;

/// One step of a row's hash: the halves of a 128-bit product, folded together.
fn mix(state: u64, bits: u64) -> u64 {
    let product = u128::from(state ^ bits) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

fn add(states: &mut [u64], cells: Dense<'_>) {
    for (block, states) in states.chunks_mut(BLOCK).enumerate() {
        for j in 0..cells.cols() {
            for (i, state) in states.iter_mut().enumerate() {
                *state = mix(*state, cells.get(block * BLOCK + i, j).to_bits());
            }
        }
    }
}

/// The wrapping sum of each row's hash, so neither their order nor their partitions matter.
#[pyfunction]
pub fn fingerprint(
    py: Python<'_>,
    data: Data<'_>,
    folds: Option<PyReadonlyArray1<'_, u32>>,
) -> PyResult<u64> {
    let (table, folds) = (data.table()?, folds.as_ref().map(|f| f.as_slice()).transpose()?);
    let sum = || {
        let data = table.data()?;
        let start = |i: usize| {
            mix(mix(1, folds.map_or(0, |folds| folds[i].into())), data.weight(i).to_bits())
        };
        let mut states = Vec::from_iter((0..data.rows()).map(start));
        match data.x() {
            Features::Dense(x) => add(&mut states, *x),
            Features::Sparse(x) => {
                for (i, state) in states.iter_mut().enumerate() {
                    *state = x.entries(i).fold(*state, |state, (j, value)| {
                        mix(mix(state, j as u64), value.to_bits())
                    });
                }
            }
        }
        add(&mut states, data.y());
        Ok(states.into_iter().fold(0, u64::wrapping_add))
    };
    py.detach(sum).map_err(exception)
}
