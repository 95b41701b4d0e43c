//! Learned penalties, ordered columns, prior means and bounds.

use serde_json::Value;

use crate::reference;
use crate::support::{Folder, assert_close, number, numbers};

const DIABETES: &str = "fit data/diabetes.csv -t y";

fn coefficients(summary: &Value) -> Vec<f64> {
    let names = ["age", "sex", "bmi", "bp", "s1", "s2", "s3", "s4", "s5", "s6"];
    names.map(|name| number(&summary["targets"][0]["coefficients"][name])).into()
}

fn assert_all_close(found: &[f64], expected: &[f64]) {
    found.iter().zip(expected).for_each(|(&found, &expected)| assert_close(found, expected, 1e-8));
}

#[test]
fn each_group_is_fitted_at_the_alpha_that_is_reported() {
    let folder = Folder::new();
    let options = "--penalty-group body=bmi,bp --penalty-group blood=s1..s6";
    let summary = folder.json(&format!("{DIABETES} {options} -o model.json"));
    let (target, rows) = (&summary["targets"][0], numbers(&folder.read("data/diabetes.csv")));
    let groups = target["groups"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(groups.iter().map(|group| &group["name"])),
        ["body", "blood", "(other columns)"]
    );
    let alphas = [2, 2, 0, 0, 1, 1, 1, 1, 1, 1].map(|k| number(&groups[k]["alpha"]));
    let factors =
        Vec::from_iter(alphas.iter().zip(reference::variances(&rows)).map(|(a, v)| a * v));
    assert_all_close(&coefficients(&summary), &reference::fit(&rows, 1.0, &factors).slopes);
    assert_close(
        groups.iter().map(|group| number(&group["df"])).sum(),
        number(&target["df"]),
        1e-9,
    );
    assert_eq!(summary["selection"]["criterion"], "evidence");
    assert_eq!(summary["held_out"]["method"], "nested 10-fold");
    assert_eq!(target["cv_mse"], summary["held_out"]["targets"][0]["mse"]);
    assert!(folder.ok("show model.json").contains("prior variance"));
    folder.ok(&format!("{DIABETES} {options} --select kfold --stats --report report.html"));
}

#[test]
fn a_prior_mean_is_a_fit_to_what_it_leaves() {
    let folder = Folder::new();
    let mut rows = numbers(&folder.read("data/diabetes.csv"));
    rows.iter_mut().for_each(|row| row[10] -= 9.0 * row[2] - 2.0 * (row[4] + row[5]));
    let mut expected = reference::fit(&rows, 300.0, &reference::variances(&rows)).slopes;
    [(2, 9.0), (4, -2.0), (5, -2.0)].into_iter().for_each(|(j, mean)| expected[j] += mean);
    let summary = folder.json(&format!("{DIABETES} --alpha 300 --prior bmi=9 --prior s1,s2=-2"));
    assert_all_close(&coefficients(&summary), &expected);
}

/// Each coefficient of a run is the first plus some differences, whose columns are running sums.
#[test]
fn ordered_columns_are_a_fit_to_their_running_sums() {
    let folder = Folder::new();
    let mut rows = numbers(&folder.read("data/diabetes.csv"));
    rows.iter_mut().for_each(|row| (4..9).rev().for_each(|j| row[j] += row[j + 1]));
    let mut expected =
        reference::fit(&rows, 5e4, &[1.0, 1.0, 1.0, 1.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0]).slopes;
    (5..10).for_each(|j| expected[j] += expected[j - 1]);
    let summary = folder.json(&format!("{DIABETES} --alpha 5e4 --no-standardize --ordered s1..s6"));
    assert_all_close(&coefficients(&summary), &expected);
    let learned = folder.json(&format!("{DIABETES} --ordered 's?' --learn-penalties"));
    assert_eq!(learned["targets"][0]["groups"][0]["name"], "s?");
}

#[test]
fn a_coefficient_on_its_bound_is_held_there() {
    let folder = Folder::new();
    let mut rows = numbers(&folder.read("data/diabetes.csv"));
    for row in &mut rows {
        row[10] -= 2.0 * row[2];
        (row[1], row[2]) = (0.0, 0.0);
    }
    let mut expected = reference::fit(&rows, 1.0, &[1.0; 10]).slopes;
    expected[2] = 2.0;
    let bounds = "--bounds sex=0: --bounds bmi=-1:2 --bounds 's?=:1e3'";
    assert_all_close(
        &coefficients(&folder.json(&format!("{DIABETES} --alpha 1 --no-standardize {bounds}"))),
        &expected,
    );
    for more in ["", "--learn-penalties --ordered s1..s6 --prior bmi=0.3"] {
        assert_eq!(
            coefficients(&folder.json(&format!("{DIABETES} {bounds} {more}")))[1..3],
            [0.0, 2.0]
        );
    }
}

#[test]
fn options_that_cannot_hold_are_refused_by_name() {
    let folder = Folder::new();
    for (options, naming) in [
        ("--penalty-group a=age,bmi --penalty-group b=bmi,bp", "\"bmi\" is in two groups"),
        ("--penalty-group a=s1,s2 --ordered s1..s6", "put a whole run in one"),
        ("--penalty-group age", "such as media=tv,radio"),
        ("--learn-penalties --alpha 1", "--alpha"),
        ("--bounds bmi=2:1", "the lower bound, 2, is above the upper, 1"),
        ("--positive --bounds bmi=:-1", "\"bmi\" would be at least 0"),
        ("--bounds bmi=0: --select loo", "--bounds"),
        ("--prior bim=1", "\"bim\" is not a feature"),
        ("--ordered bmi", "two columns or more"),
        ("--ordered s1..s3 --ordered s3..s6", "\"s3\" is in two runs"),
    ] {
        folder.refuses(2, &format!("{DIABETES} {options}"), naming);
    }
}
