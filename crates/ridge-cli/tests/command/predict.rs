//! `predict`, `score` and `show`, and the model file behind them.

use ridge_model::ModelFile;

use crate::reference;
use crate::support::{Folder, assert_close, number, numbers, records};

const VERSION_1: &str = include_str!("../fixtures/model-v1.json");

#[test]
fn a_version_1_file_predicts_what_its_coefficients_say() {
    let folder = Folder::new();
    folder.write("m.json", VERSION_1);
    folder.write("new.csv", "note,district,floor,area\n\"a, b\",north,2,50\nc,west,2,500\n");
    let stored: serde_json::Value = serde_json::from_str(VERSION_1).unwrap();
    let (target, beta) =
        (&stored["targets"][0], |name: &str| number(&stored["targets"][0]["coefficients"][name]));
    let base = number(&target["intercept"]) + 2.0 * beta("floor");
    let average =
        ["north", "south", "centre"].map(|d| beta(&format!("district={d}"))).iter().sum::<f64>()
            / 3.0;

    let (table, notices) = folder.run(0, "predict m.json new.csv --interval 0.8");
    let table = records(&table);
    assert_eq!(table[0], ["prediction", "lower", "upper", "note", "district", "floor", "area"]);
    assert_eq!(table[1][3..], ["a, b", "north", "2", "50"]);
    assert_close(
        table[1][0].parse().unwrap(),
        base + 50.0 * beta("area") + beta("district=north"),
        1e-12,
    );
    assert_close(table[2][0].parse().unwrap(), base + 500.0 * beta("area") + average, 1e-12);
    assert!(notices.contains("1 row outside the training range"), "{notices}");
    assert!(folder.ok("show m.json").contains("district=centre"));
}

#[test]
fn a_model_round_trips_bit_for_bit() {
    let folder = Folder::new();
    for options in ["-t y --poly 3", "-t y,bmi --log-target --categorical sex", "-t sex --classify"]
    {
        let mut fitted = folder.json(&format!("fit data/diabetes.csv {options} -o m.json"));
        assert_eq!(
            ModelFile::load(folder.path("m.json")).unwrap().to_json(),
            folder.read("m.json")
        );
        fitted.as_object_mut().unwrap().remove("curve");
        for worst in ["/worst", "/targets/0/worst", "/targets/1/worst"] {
            let rows = fitted["held_out"].pointer_mut(worst);
            rows.into_iter().for_each(|rows| rows.as_array_mut().unwrap().clear());
        }
        assert_eq!(folder.json("show m.json"), fitted);
    }
}

#[test]
fn a_threaded_rerun_saves_the_same_bytes() {
    let folder = Folder::new();
    folder.write("t.csv", reference::table(60_000, 2));
    folder.ok("fit t.csv -t y -o one.json");
    folder.ok("fit t.csv -t y -o two.json");
    assert!(folder.read("one.json") == folder.read("two.json"));
}

#[test]
fn intervals_cover_new_rows() {
    let folder = Folder::new();
    folder.write("train.csv", reference::table(4000, 3));
    folder.write("test.csv", reference::table(4000, 4));
    for options in ["", "--log-target"] {
        folder.ok(&format!("fit train.csv -t y -o m.json {options}"));
        let rows = numbers(&folder.ok("predict m.json test.csv --interval 0.9"));
        let inside =
            rows.iter().filter(|row| (row[1]..=row[2]).contains(&row[6])).count() as f64 / 4000.0;
        // Three standard errors of the difference of two shares of 4000.
        assert!((inside - 0.9).abs() < 0.02, "{inside}");
        let scores = &folder.json("score m.json test.csv --interval 0.9")["targets"][0];
        assert_eq!(number(&scores["coverage"]), inside);
        let mse = reference::mean(rows.iter().map(|row| (row[6] - row[0]).powi(2)));
        assert_close(number(&scores["rmse"]), mse.sqrt(), 1e-12);
    }
}

#[test]
fn new_columns_never_share_a_name() {
    let folder = Folder::new();
    folder.ok("fit flats.csv -t rent,area -o m.json");
    folder.ok("predict m.json flats.csv -o once.csv");
    let header = records(&folder.ok("predict m.json once.csv")).remove(0);
    assert_eq!(header[..3], ["prediction_rent_2", "prediction_area_2", "prediction_rent"]);
}

#[test]
fn a_damaged_or_newer_model_is_refused() {
    let folder = Folder::new();
    for (contents, message) in [
        (&VERSION_1[..VERSION_1.len() / 2], "damaged"),
        (&VERSION_1.replace("\"version\": 1", "\"version\": 3"), "version 3"),
        (&VERSION_1.replacen("\"area\":", "\"size\":", 1), "no coefficient for \"area\""),
        (&VERSION_1.replace("\"degree\": 1", "\"degree\": 2"), "damaged"),
        (&VERSION_1.replace("\"residuals\": [", "\"residuals\": [1e9,"), "out of order"),
        ("{\"a\": 1}", "not a model file"),
        ("a,b\n1,2\n", "not a model file"),
        ("", "not a model file"),
    ] {
        folder.write("m.json", contents);
        folder.refuses(1, "predict m.json flats.csv", message);
    }
}

#[test]
fn no_change_of_one_line_makes_loading_panic() {
    let lines: Vec<_> = VERSION_1.lines().collect();
    let mut refused = 0;
    for i in 0..lines.len() {
        let key = lines[i].split_once(':').map_or(String::new(), |(key, _)| format!("{key}:"));
        let comma = if lines[i].ends_with(',') { "," } else { "" };
        let values =
            ["0", "-1", "1e308", "null", "[]", "\"\""].map(|value| format!("{key}{value}{comma}"));
        for line in values.iter().map(String::as_str).chain([""]) {
            match ModelFile::from_json(
                [&lines[..i], &[line], &lines[i + 1..]].concat().concat().as_bytes(),
            ) {
                Ok(file) => drop(file.interval(0, 0.5)),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > lines.len());
}

#[test]
fn a_row_that_swamps_the_score_is_pointed_out() {
    let folder = Folder::new();
    folder.write("t.csv", reference::table(50, 1));
    folder.write("wild.csv", reference::table(50, 2) + "0.5,50,1,1e6\n");
    folder.ok("fit t.csv -t y -o m.json");
    assert!(folder.ok("score m.json wild.csv").contains("One row makes up 100.0%"));
    assert!(!folder.ok("score m.json t.csv").contains("One row"));
}
