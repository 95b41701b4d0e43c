//! Probabilities, thresholds, explanations, and cells that are far out.

use std::fmt::Write;

use crate::support::{Folder, assert_close, number, records, root};

/// Loans, of which about one in twelve defaults, with the true probability in `p`.
fn loans(folder: &Folder, name: &str, seed: u64) {
    let (mut table, mut random) =
        ("balance,job,p,default\n".to_owned(), fastrand::Rng::with_seed(seed));
    for i in 0..4000 {
        let balance = 1000.0 * (random.f64() + random.f64());
        let p = 1.0 / (1.0 + (9.0 - 0.005 * balance - (i % 2) as f64).exp());
        let default = if random.f64() < p { "Yes" } else { "No" };
        writeln!(table, "{balance},{},{p},{default}", ["clerk", "student"][i % 2]).unwrap();
    }
    folder.write(name, table);
}

/// The named column of CSV text.
fn column<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str, name: &str) -> Vec<T> {
    let table = records(text);
    let place = table[0].iter().position(|own| own == name).expect(name);
    table[1..].iter().map(|row| row[place].parse().unwrap()).collect()
}

/// Each row's baseline and effects, added up.
fn sums(text: &str) -> Vec<f64> {
    let mut sums = column::<f64>(text, "baseline");
    for name in records(text)[0].iter().filter(|name| name.starts_with("effect_")) {
        sums.iter_mut().zip(column::<f64>(text, name)).for_each(|(sum, effect)| *sum += effect);
    }
    sums
}

#[test]
fn probabilities_are_near_the_true_ones_and_decide_the_class() {
    let folder = Folder::new();
    loans(&folder, "loans.csv", 1);
    loans(&folder, "new.csv", 2);
    for options in ["", "--balanced"] {
        folder.ok(&format!("fit loans.csv -t default --drop p -o m.json {options}"));
        let text = folder.ok("predict m.json new.csv --probabilities --explain --threshold 0.2");
        assert_eq!(records(&text)[0][..3], ["prediction", "probability_No", "probability_Yes"]);
        let [found, truth] = ["probability_Yes", "p"].map(|name| column::<f64>(&text, name));
        let gap: f64 = found.iter().zip(&truth).map(|(a, b)| (a - b).abs()).sum();
        assert!(gap / 4000.0 < 0.015, "{options}: {gap}");
        let [said, observed] = ["prediction", "default"].map(|name| column::<String>(&text, name));
        for ((p, said), odds) in found.iter().zip(&said).zip(sums(&text)) {
            assert_eq!(*p > 0.2, said == "Yes");
            assert_close(1.0 / (1.0 + (-odds).exp()), *p, 1e-9);
        }
        let loss = |(p, class): (&f64, &String)| -if class == "Yes" { *p } else { 1.0 - p }.ln();
        let loss = found.iter().zip(&observed).map(loss).sum::<f64>() / 4000.0;
        assert_close(number(&folder.json("score m.json new.csv")["log_loss"]), loss, 1e-9);
    }
}

#[test]
fn fit_and_score_report_the_same_accuracies_when_balanced() {
    let folder = Folder::new();
    loans(&folder, "loans.csv", 1);
    let fitted = folder.json("fit loans.csv -t default --drop p --balanced -o m.json");
    let scored = folder.json("score m.json loans.csv");
    for key in ["accuracy", "balanced_accuracy", "auc", "baseline"] {
        assert_close(number(&fitted["held_out"][key]), number(&scored[key]), 0.01);
    }
}

#[test]
fn what_needs_probabilities_says_so() {
    let folder = Folder::new();
    folder.ok("fit flats.csv -t rent -o m.json");
    folder.refuses(2, "predict m.json flats.csv --probabilities", "for classifiers");
    folder.refuses(2, "fit flats.csv -t rent --threshold 0.3", "two classes");
    let old = root().join("crates/ridge-cli/tests/fixtures/0.1.0/classes.json");
    folder.write("old.json", std::fs::read(old).unwrap());
    folder.refuses(2, "predict old.json flats.csv --probabilities", "fit it again");
}

#[test]
fn effects_sum_to_the_fit_and_average_zero() {
    let folder = Folder::new();
    for (options, names) in [
        ("--features bmi,sex --categorical sex", "bmi,sex"),
        ("--features bmi,bp --log-target", "bmi,bp"),
        ("--features bmi,bp --smooth bmi --interact bmi:bp --kernel rbf", "bmi,bp,bmi:bp,(kernel)"),
    ] {
        folder.ok(&format!("fit data/diabetes.csv -t y -o m.json {options}"));
        let text = folder.ok("predict m.json data/diabetes.csv --explain");
        let is_logged = options.contains("--log-target");
        for (sum, fit) in sums(&text).into_iter().zip(column::<f64>(&text, "prediction")) {
            assert_close(if is_logged { sum.exp() } else { sum }, fit, 1e-9);
        }
        for name in names.split(',') {
            let total: f64 = column::<f64>(&text, &format!("effect_{name}")).iter().sum();
            assert!(total.abs() < 1e-6, "{options}: {name} sums to {total}");
        }
    }
}

#[test]
fn a_typo_spoils_no_headline_and_hides_no_other() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(3));
    let mut table = "width,price\n".to_owned();
    for i in 0..20_000 {
        let width = 4.0 + 4.0 * random.f64();
        let price = (width + 0.2 * random.f64()).exp();
        writeln!(table, "{},{price}", if i == 98 { 58.9 } else { width }).unwrap();
    }
    folder.write("stones.csv", table);
    let (summary, notices) = folder.run(0, "fit stones.csv -t price --log-target -o m.json");
    assert!(notices.contains("on line 100, \"width\" is 58.9, where 4 to 8 is usual"), "{notices}");
    assert!(summary.contains("On line 100, \"width\" is 58.9, where"), "{summary}");
    let scores = &folder.json("show m.json")["held_out"]["targets"][0];
    assert!(number(&scores["log_scale"]["typical_error"]) < 0.15);
    folder.write("new.csv", "width\n8.1\n9.5\n");
    let (_, notices) = folder.run(0, "predict m.json new.csv");
    assert!(
        notices.contains("line 3, \"width\" is 9.5") && !notices.contains("line 2"),
        "{notices}"
    );
}

#[test]
fn the_report_gives_its_origin_and_no_advice_that_was_taken() {
    let folder = Folder::new();
    for (options, advises) in [("", true), (" --log-target", false)] {
        folder.ok(&format!("fit flats.csv -t rent --report r.html{options}"));
        let page = folder.read("r.html");
        assert!(page.contains(&format!("ridge fit flats.csv -t rent --report r.html{options}")));
        assert_eq!(page.contains("suggests --log-target"), advises);
        assert!(
            page.find("Importance for rent") < page.find("Backend:") && page.contains("<details>")
        );
    }
}

#[test]
fn a_table_of_counts_is_fitted_as_its_cases_are() {
    let (folder, header) = (Folder::new(), "site,shift,outcome,n\n");
    let [mut counts, mut cases] = [header; 2].map(String::from);
    for (site, shift) in (0..4).flat_map(|site| [(site, 0), (site, 1)]) {
        let failed = 10 + 20 * site + 15 * shift;
        for (outcome, n) in [("fail", failed), ("pass", 100 - failed)] {
            writeln!(counts, "s{site},t{shift},{outcome},{n}").unwrap();
            cases += &format!("s{site},t{shift},{outcome},1\n").repeat(n);
        }
    }
    folder.write("counts.csv", counts);
    folder.write("cases.csv", cases);
    let [found, expected] = ["counts", "cases"].map(|name| {
        folder.ok(&format!("fit {name}.csv -t outcome --weights n -o m.json"));
        column::<f64>(&folder.ok("predict m.json counts.csv --probabilities"), "probability_fail")
    });
    found.iter().zip(expected).for_each(|(&found, expected)| assert_close(found, expected, 1e-9));
    assert!((found[0] - 0.1).abs() < 0.04 && (found[15] - 0.85).abs() < 0.04, "{found:?}");
}

#[test]
fn rows_with_the_same_features_tie_when_held_out() {
    let folder = Folder::new();
    // Of the pairs of a yes and a no, 0.6² are in the right order, and 2 × 0.6 × 0.4 tie.
    for zeros in ["00", "00000000"] {
        folder.write("t.csv", "a,y,n\nA,yes,6#\nA,no,4#\nB,yes,4#\nB,no,6#\n".replace('#', zeros));
        let found = folder.json("fit t.csv -t y --weights n");
        assert_close(number(&found["held_out"]["auc"]), 0.6, 1e-9);
        assert!(number(&found["rows"]) < 51_000.0);
    }
    folder.write("t.csv", "a,y,n\nA,yes,0.3\nA,no,0.2\nB,yes,0.2\nB,no,0.3\n");
    assert!(folder.run(0, "fit t.csv -t y --weights n").1.contains("held out whole rows"));
}
