//! Model files that release 0.1.0 wrote, against what it predicted from them.

use std::fs;

use crate::support::{Folder, assert_close, records, root};

#[test]
fn files_of_the_first_release_open_whole_and_predict_the_same() {
    let (folder, fixtures) = (Folder::new(), root().join("crates/ridge-cli/tests/fixtures/0.1.0"));
    for name in ["logged", "classes", "targets", "positive"] {
        let read = |ending| fs::read_to_string(fixtures.join(name).with_extension(ending)).unwrap();
        folder.write("m.json", read("json"));
        let stored: serde_json::Value = serde_json::from_str(&read("json")).unwrap();
        let shown = folder.json("show m.json");
        for key in ["rows", "selection", "targets", "standard_deviations", "held_out"] {
            assert_eq!(shown[key], stored[key], "{name}: {key}");
        }

        let interval = if name == "classes" { "" } else { "--interval 0.8" };
        let found = records(&folder.ok(&format!("predict m.json flats.csv {interval}"))).concat();
        let expected = records(&read("csv")).concat();
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.iter().zip(&expected) {
            match expected.parse() {
                Ok(expected) => assert_close(found.parse().unwrap(), expected, 1e-14),
                Err(_) => assert_eq!(found, expected),
            }
        }
    }
}
