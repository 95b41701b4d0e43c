//! Each option of `fit`, `path` and `learning-curve` reaches the fit.

use serde_json::Value;

use crate::reference::{self, Line, mean};
use crate::support::{Folder, assert_close, number, numbers, records, root};

fn sample() -> (Folder, Vec<Vec<f64>>) {
    let (folder, table) = (Folder::new(), reference::table(40, 1));
    folder.write("t.csv", &table);
    (folder, numbers(&table))
}

#[track_caller]
fn assert_line(target: &Value, expected: &Line) {
    assert_close(number(&target["intercept"]), expected.intercept, 1e-8);
    for (name, &slope) in ["a", "b", "c"].iter().zip(&expected.slopes) {
        assert_close(number(&target["coefficients"][name]), slope, 1e-8);
    }
}

#[test]
fn the_worked_example_holds_on_every_backend() {
    let folder = Folder::new();
    let expected = std::fs::read(root().join("data/sine-log.expected.json")).unwrap();
    let expected: Value = serde_json::from_slice(&expected).unwrap();
    for backend in ["faer", "nalgebra", "ndarray"] {
        for (mode, by_lambda) in expected.as_object().unwrap() {
            for (lambda, values) in by_lambda.as_object().unwrap() {
                let fit = folder.json(&format!(
                    "fit data/sine-log.csv --target y --poly 7 --no-standardize \
                     --intercept {mode} --lambda {lambda} --backend {backend}"
                ));
                let target = &fit["targets"][0];
                assert_eq!(fit["backend"], backend);
                assert_close(number(&target["intercept"]), number(&values[0]), 1e-9);
                for power in 1..=7 {
                    let name = if power == 1 { "x".into() } else { format!("x^{power}") };
                    assert_close(
                        number(&target["coefficients"][name]),
                        number(&values[power]),
                        1e-9,
                    );
                }
            }
        }
    }
}

#[test]
fn the_default_is_standardised_leave_one_out() {
    let (folder, rows) = sample();
    let fit = folder.json("fit t.csv --target y -o m.json");
    let (target, variances) = (&fit["targets"][0], reference::variances(&rows));
    let alpha = number(&target["alpha"]);
    let errors = |alpha| -> Vec<f64> {
        reference::leave_one_out(&rows, alpha)
            .iter()
            .zip(&rows)
            .map(|(fit, row)| row[3] - fit)
            .collect()
    };
    let mse = |alpha| mean(errors(alpha).iter().map(|e| e * e));
    let line = reference::fit(&rows, alpha, &variances);
    assert_line(target, &line);
    assert_eq!(fit["rows"], 40);
    assert_close(number(&target["lambda"]), alpha / 40.0, 1e-15);
    assert_close(number(&target["cv_mse"]), mse(alpha), 1e-9);
    assert!(mse(alpha) < mse(2.0 * alpha) && mse(alpha) < mse(alpha / 2.0));
    let training = mean(rows.iter().map(|row| (row[3] - line.at(row)).powi(2)));
    assert_close(number(&target["r2"]), 1.0 - training / variances[3], 1e-9);

    let (held_out, errors) = (&fit["held_out"]["targets"][0], errors(alpha));
    assert_close(number(&held_out["r2"]), 1.0 - mse(alpha) / variances[3], 1e-9);
    assert_close(number(&held_out["mae"]), mean(errors.iter().map(|e| e.abs())), 1e-9);
    let worst = (0..40).max_by(|&a, &b| errors[a].abs().total_cmp(&errors[b].abs())).unwrap();
    assert_eq!(held_out["worst"][0]["line"], worst + 2);
}

#[test]
fn every_solver_and_spelling_of_a_penalty_agrees() {
    let (folder, rows) = sample();
    let variances = reference::variances(&rows);
    let line = reference::fit(&rows, 8.0, &variances);
    let norm = line.slopes.iter().zip(&variances).map(|(b, v)| b * b * v).sum::<f64>().sqrt();
    let df = folder.json("fit t.csv -t y --alpha 8")["targets"][0]["df"].clone();
    let solvers =
        ["cholesky", "eigen", "qr", "svd", "cg"].map(|s| format!("--alpha 8 --solver {s}"));
    let spellings = [
        "--lambda 0.2 --threads 1".into(),
        "--noise-variance 4 --prior-variance 0.5".into(),
        format!("--max-norm {norm}"),
        format!("--df {df}"),
    ];
    for options in solvers.iter().chain(&spellings) {
        let target = &folder.json(&format!("fit t.csv -t y {options}"))["targets"][0];
        assert_line(target, &line);
        assert!(target["cv_mse"].is_null());
    }
    let free_b = folder.json("fit t.csv -t y --alpha 8 --no-standardize --unpenalized b");
    assert_line(&free_b["targets"][0], &reference::fit(&rows, 8.0, &[1.0, 0.0, 1.0]));
}

#[test]
fn a_weight_repeats_its_row() {
    let (folder, rows) = sample();
    let cells =
        |(i, r): (usize, &Vec<f64>)| format!("{},{},{},{},{}\n", r[0], r[1], r[2], r[3], i % 3);
    folder.write(
        "w.csv",
        "a,b,c,y,w\n".to_owned() + &rows.iter().enumerate().map(cells).collect::<String>(),
    );
    let repeated: Vec<_> =
        rows.iter().enumerate().flat_map(|(i, row)| vec![row.clone(); i % 3]).collect();
    let fit = folder.json("fit w.csv -t y --weights w --alpha 3");
    assert_line(
        &fit["targets"][0],
        &reference::fit(&repeated, 3.0, &reference::variances(&repeated)),
    );
    assert_eq!(fit["rows"], 26);
}

#[test]
fn groups_stay_in_one_fold_even_with_a_fixed_penalty() {
    let (folder, rows) = sample();
    let cells =
        |(i, r): (usize, &Vec<f64>)| format!("{},{},{},{},g{}\n", r[0], r[1], r[2], r[3], i / 10);
    folder.write(
        "g.csv",
        "a,b,c,y,g\n".to_owned() + &rows.iter().enumerate().map(cells).collect::<String>(),
    );
    let squared_error = |i: usize| {
        let others = [&rows[..i / 10 * 10], &rows[i / 10 * 10 + 10..]].concat();
        (rows[i][3] - reference::fit(&others, 2.0, &reference::variances(&others)).at(&rows[i]))
            .powi(2)
    };
    let fit = folder.json("fit g.csv -t y --groups g --alpha 2 -o m.json");
    assert_close(number(&fit["targets"][0]["cv_mse"]), mean((0..40).map(squared_error)), 1e-9);
    assert_eq!(fit["held_out"]["method"], "4-fold, by group");
}

#[test]
fn criteria_and_their_settings_are_honoured() {
    let (folder, _) = sample();
    let fit = |options: &str| folder.json(&format!("fit t.csv -t y {options}"));
    for criterion in ["loo", "gcv", "kfold", "forward", "evidence"] {
        let found = fit(&format!("--select {criterion}"));
        assert_eq!(found["selection"]["criterion"], criterion);
        assert_eq!(found["targets"][0]["cv_mse"].is_null(), criterion == "evidence");
    }
    let alpha = |options| number(&fit(options)["targets"][0]["alpha"]);
    assert!(alpha("--one-se") > alpha(""));
    assert_eq!(fit("--folds 4 --seed 7"), fit("--select kfold --folds 4 --seed 7"));
    assert_ne!(fit("--folds 4 --seed 7"), fit("--folds 4 --seed 8"));
    assert_eq!(fit("--score mae")["selection"]["score"], "mae");
    let each = fit("-t c --alpha-per-target");
    assert_ne!(each["targets"][0]["alpha"], each["targets"][1]["alpha"]);
    assert!(folder.run(0, "fit t.csv -t y --alphas 100,1000").1.contains("widen --alphas"));
}

#[test]
fn positive_pins_a_negative_slope_at_zero() {
    let (folder, rows) = sample();
    let without_b: Vec<_> = rows.iter().map(|row| vec![row[0], row[2], row[3]]).collect();
    let line = reference::fit(&without_b, 5.0, &reference::variances(&without_b));
    let found = &folder.json("fit t.csv -t y --positive --alpha 5")["targets"][0];
    assert_line(found, &Line { slopes: vec![line.slopes[0], 0.0, line.slopes[1]], ..line });
    assert!(folder.ok("fit t.csv -t y --positive --report r.html").contains("Held out (5-fold)"));
}

#[test]
fn the_seed_shuffles_the_folds_of_a_given_penalty() {
    let (folder, _) = sample();
    let error = |options: &str| {
        let fit = folder.json(&format!("fit t.csv -t y --positive --alpha 5 -o m.json {options}"));
        number(&fit["held_out"]["targets"][0]["mse"])
    };
    assert_eq!(error("--seed 7"), error("--seed 7 --folds 5"));
    assert_ne!(error("--seed 7"), error("--seed 8"));
}

#[test]
fn a_log_target_is_scored_in_its_own_units() {
    let (folder, rows) = sample();
    let logs: Vec<_> = rows.iter().map(|row| [&row[..3], &[row[3].ln()]].concat()).collect();
    let target = &folder.json("fit t.csv -t y --log-target --alphas 2 -o m.json")["targets"][0];
    let line = reference::fit(&logs, 2.0, &reference::variances(&logs));
    assert_line(target, &line);
    let held_out = reference::leave_one_out(&logs, 2.0);
    let mse = mean(rows.iter().zip(&held_out).map(|(row, fit)| (row[3] - fit.exp()).powi(2)));
    assert_close(number(&target["cv_mse"]), mse, 1e-9);
    let training = mean(rows.iter().map(|row| (row[3] - line.at(row).exp()).powi(2)));
    assert_close(number(&target["mse"]), training, 1e-9);
    assert_close(number(&folder.json("score m.json t.csv")["targets"][0]["mse"]), training, 1e-9);
    assert_close(numbers(&folder.ok("predict m.json t.csv"))[0][0], line.at(&rows[0]).exp(), 1e-9);
}

#[test]
fn a_classifier_ranks_rows_as_refits_do() {
    let (folder, rows) = sample();
    let signed: Vec<_> =
        rows.iter().map(|r| [&r[..3], &[(r[3] - 6.5).signum()]].concat()).collect();
    let cells = |r: &Vec<f64>| {
        format!("{},{},{},{}\n", r[0], r[1], r[2], if r[3] > 0.0 { "yes" } else { "no" })
    };
    folder.write("c.csv", "a,b,c,y\n".to_owned() + &signed.iter().map(cells).collect::<String>());
    let fit = folder.json("fit c.csv -t y --alpha 4 -o m.json");
    assert_eq!(fit["targets"][0]["name"], "y=yes");
    let said: f64 = (0..2).map(|k| number(&fit["held_out"]["confusion"][k][1])).sum();
    let (mut refits, mut confusion) = (reference::leave_one_out(&signed, 4.0), [[0; 2]; 2]);
    // Each refit is given the mean of all the rows.
    let level = mean(signed.iter().map(|row| row[3]));
    refits.iter_mut().zip(&signed).for_each(|(fit, row)| *fit += (row[3] - level) / 39.0);
    for (row, own) in signed.iter().zip(&refits) {
        let above = refits.iter().filter(|&other| other > own).count();
        confusion[usize::from(row[3] > 0.0)][usize::from((above as f64) < said)] += 1;
    }
    assert!(said > 0.0);
    assert_eq!(fit["held_out"]["confusion"], serde_json::json!(confusion));
    let majority = confusion.map(|row| row[0] + row[1]).into_iter().max().unwrap();
    assert_close(number(&fit["held_out"]["baseline"]), f64::from(majority) / 40.0, 1e-12);
    let line = reference::fit(&signed, 4.0, &reference::variances(&signed));
    let predicted = records(&folder.ok("predict m.json c.csv"));
    let mut ranked = Vec::from_iter(signed.iter().map(|row| line.at(row)).zip(&predicted[1..]));
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    assert!(ranked.is_sorted_by_key(|(_, record)| record[0] == "yes") && ranked[39].1[0] == "yes");
    let printed = folder.ok("fit c.csv -t y --alpha 4");
    assert!(
        folder
            .ok("show m.json")
            .starts_with(printed.split_once("\nRows predicted worst").unwrap().0)
    );
}

#[test]
fn statistics_match_the_formulas_for_one_feature() {
    let (folder, rows) = sample();
    let pairs: Vec<_> = rows.iter().map(|row| vec![row[0], row[3]]).collect();
    let (line, sxx) = (reference::fit(&pairs, 2.0, &[1.0]), 40.0 * reference::variances(&pairs)[0]);
    let residual_sum: f64 = pairs.iter().map(|row| (row[1] - line.at(row)).powi(2)).sum();
    let noise = residual_sum / (39.0 - sxx / (sxx + 2.0));
    let found = folder.json("fit t.csv -t y --features a --alpha 2 --no-standardize --stats");
    let (found, slope) = (&found["statistics"][0], &found["statistics"][0]["coefficients"]["a"]);
    assert_close(number(&found["noise_variance"]), noise, 1e-9);
    assert_close(number(&slope["standard_error"]), (noise * sxx).sqrt() / (sxx + 2.0), 1e-9);
    assert_close(number(&slope["posterior_sd"]), (noise / (sxx + 2.0)).sqrt(), 1e-9);
}

#[test]
fn a_path_has_a_fit_for_each_penalty() {
    let (folder, rows) = sample();
    let path = folder.ok("path t.csv -t y --lambdas 0:100:7");
    assert!(path.starts_with("alpha,lambda,df,(intercept),a,b,c\n"));
    let path = numbers(&path);
    assert_eq!((path.len(), path[0][1], path[6][1]), (7, 0.0, 100.0));
    for point in path {
        let line = reference::fit(&rows, point[0], &reference::variances(&rows));
        for (&found, expected) in
            point[3..].iter().zip([line.intercept].into_iter().chain(line.slopes))
        {
            assert_close(found, expected, 1e-8);
        }
    }
}

#[test]
fn least_squares_has_the_lower_training_error_at_every_size() {
    let curve = numbers(&sample().0.ok("learning-curve t.csv -t y --alpha 5 --points 4"));
    assert_eq!((curve.len(), curve[3][0]), (4, 32.0));
    assert!(curve.iter().all(|point| point[3] < point[1]));
}

#[test]
fn standard_input_and_svmlight_give_the_same_fit() {
    let (folder, rows) = sample();
    let line = reference::fit(&rows, 1.0, &reference::variances(&rows));
    let table = std::fs::File::open(folder.path("t.csv")).unwrap();
    let piped = folder.command("fit - -t y --alpha 1 --json").stdin(table).output().unwrap();
    assert_line(&serde_json::from_slice::<Value>(&piped.stdout).unwrap()["targets"][0], &line);
    let entries = |r: &Vec<f64>| format!("{} 1:{} 2:{} 3:{}\n", r[3], r[0], r[1], r[2]);
    folder.write("t.svm", rows.iter().map(entries).collect::<String>());
    folder.ok("fit t.svm --alpha 1 --solver cg -o m.json");
    assert_close(numbers(&folder.ok("predict m.json t.svm"))[0][0], line.at(&rows[0]), 1e-8);
}
