//! Any bytes are either refused, or load as a model that round-trips and predicts a small table.

#![no_main]

use std::cmp::Ordering::Greater;

use ridge_model::ModelFile;
use ridge_table::{Format, Inputs, Purpose};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(model) = ModelFile::from_json(bytes) else { return };
    let saved = model.to_json();
    assert_eq!(ModelFile::from_json(saved.as_bytes()).unwrap().to_json(), saved);

    let encoding = model.encoding();
    let names = encoding.columns().map(|(name, _)| format!("\"{}\"", name.replace('"', "\"\"")));
    let names: Vec<_> = names.collect();
    let rows = ["1", "NA", "-2.5"].map(|cell| vec![cell; names.len()].join(","));
    let table = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&table, format!("{}\n{}\n", names.join(","), rows.join("\n"))).unwrap();

    let format = Format::default();
    let inputs = Inputs::open(table.path(), &format, encoding, Purpose::Predict, &|_, _| ());
    for batch in inputs.into_iter().flatten().flatten() {
        let Ok(predictions) = model.predict_batch(&batch) else { continue };
        let _ = model.explanation().effects((&batch.x(), &[0]), |_, _| ());
        if let Some(classes) = encoding.classes() {
            assert!(
                model.decision().apply(&predictions).classes.iter().all(|&k| k < classes.len())
            );
        }
        for (target, &prediction) in predictions.iter_rows().flat_map(|row| row.iter().enumerate())
        {
            if let Ok(Some(interval)) = model.interval(target, 0.9) {
                let [lower, upper] = interval(prediction);
                assert!(!prediction.is_finite() || lower.partial_cmp(&upper) != Some(Greater));
            }
        }
    }
});
