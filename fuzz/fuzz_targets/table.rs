//! Any bytes are either refused, or read as finite rows, for training and through the encoding.

#![no_main]

use std::sync::Once;

use ridge_core::{Features, Rows};
use ridge_table::{Encoding, Inputs, Missing, Options, Purpose, Training};

/// The stored features of each row, by column.
fn rows(x: &Features<'_>) -> Vec<Vec<(usize, f64)>> {
    let row = |i| match x {
        Features::Dense(x) => (0..x.cols()).map(|j| (j, x.get(i, j))).collect(),
        Features::Sparse(x) => x.entries(i).collect(),
    };
    (0..x.rows()).map(row).collect()
}

/// The length picks the options, so that an ordinary file is a seed as it is.
fn options(length: usize, target: &str) -> Options {
    let mut options =
        Options { targets: vec![target.into()], memory: Some(4096), ..Options::default() };
    match length % 11 {
        0 => options.classify = true,
        1 => options.poly = Some(3),
        2 => options.missing = Missing::Drop,
        3 => options.format.na = vec!["-200".into()],
        4 => options.weights = Some("x".into()),
        5 => options.categorical = vec!["x".into()],
        6 => options.dates = vec!["x".into()],
        7 => (options.classify, options.weights) = (true, Some("x".into())),
        _ => {}
    }
    options
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    static POOL: Once = Once::new();
    POOL.call_once(|| {
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let read = |target| {
        let options = options(bytes.len(), target);
        Training::read(file.path(), &options, &|_, _| ()).ok().zip(Some(options))
    };
    let Some((table, options)) = read("y").or_else(|| read("c1")) else { return };

    let mut trained = Vec::new();
    table
        .replay(&mut |batch| {
            assert!((0..batch.y().rows()).all(|i| batch.y().get(i, 0).is_finite()));
            trained.extend(rows(batch.x()));
            Ok(())
        })
        .unwrap();
    assert_eq!(trained.len(), table.rows());
    assert!(trained.iter().flatten().all(|(_, x)| x.is_finite()));

    let stored = serde_json::to_string(table.encoding()).unwrap();
    let encoding: Encoding = serde_json::from_str(&stored).unwrap();
    assert_eq!(&encoding, table.encoding());

    for purpose in [Purpose::Predict, Purpose::Score { weights: options.weights.as_deref() }] {
        let inputs = Inputs::open(file.path(), &options.format, &encoding, purpose, &|_, _| ());
        for batch in inputs.into_iter().flatten().flatten() {
            assert!(rows(&batch.x()).iter().flatten().all(|(_, x)| x.is_finite()));
            (0..batch.rows()).flat_map(|i| batch.cells(i)).for_each(drop);
        }
    }
});
