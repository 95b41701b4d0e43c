//! What release 0.1.0 serialised still opens, in a format with names and in one without.

use ridge::{Accumulator, Mat, Model};
use serde::de::DeserializeOwned;

use crate::support::*;

/// The rows behind the fixtures are the first eight of these, fitted at α = 0.5.
fn rows(count: usize) -> Case {
    let cell = |i: usize, j: usize| ((i * i * (j + 2) + j) % 11) as f64 + [0.0, 1e3, 0.5][j];
    let y = Mat::from_fn(count, 2, |i, t| ((i * (3 + t) + 1) % 7) as f64);
    let weights = (0..count).map(|i| 1.0 + (i % 3) as f64).collect();
    Case { weights, ..Case::new("saved", Mat::from_fn(count, 3, cell), y) }
}

fn opened<T: DeserializeOwned>(json: &str, postcard: &[u8]) -> [T; 2] {
    [serde_json::from_str(json).unwrap(), postcard::from_bytes(postcard).unwrap()]
}

#[test]
fn a_model_opens_whole() {
    let json = include_str!("fixtures/0.1.0/model.json");
    for model in opened::<Model>(json, include_bytes!("fixtures/0.1.0/model.postcard")) {
        Checks::default().exact(&rows(8), &model, "saved model");
        assert_eq!((model.rows, model.weight, &model.alphas[..]), (8, 15.0, &[0.5, 0.5][..]));
        assert_eq!((&*model.solver, &*model.backend), ("cholesky", "nalgebra"));
    }
}

#[test]
fn an_accumulator_opens_and_takes_more_rows() {
    let (json, all) = (include_str!("fixtures/0.1.0/accumulator.json"), rows(12));
    let ridge = all.ridge(0.5);
    let more = ridge.accumulate(&all.pick_rows(&[8, 9, 10, 11]).data()).unwrap();
    for saved in opened::<Accumulator>(json, include_bytes!("fixtures/0.1.0/accumulator.postcard"))
    {
        let model = ridge.analyze_accumulated(&[saved, more.clone()]).unwrap().into_model();
        Checks::default().exact(&all, &model, "saved accumulator");
    }
}
