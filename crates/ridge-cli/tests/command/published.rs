//! Public data sets, and the figures published for them.

use std::path::Path;

use crate::support::{Folder, assert_close, number};

fn read(name: &str) -> Vec<u8> {
    let folder = std::env::var("RIDGE_REFERENCE_DATA").expect("RIDGE_REFERENCE_DATA is not set");
    std::fs::read(crate::support::root().join(Path::new(&folder).join(name))).unwrap()
}

fn with_classic(name: &str) -> Folder {
    let folder = Folder::new();
    folder.write(name, read(&format!("classic/{name}")));
    folder
}

#[test]
#[ignore = "needs RIDGE_REFERENCE_DATA"]
fn every_classic_table_fits_with_only_a_target() {
    for (name, target, rows) in [
        ("longley.csv", "Employed", 16),
        ("cement.csv", "y", 13),
        ("diabetes.data", "Y", 442),
        ("prostate.data", "lpsa", 97),
        ("Hitters.csv", "Salary", 263),
        ("gasoline.csv", "octane", 60),
        ("AmesHousing.csv", "SalePrice", 2930),
        ("winequality-red.csv", "quality", 1599),
        ("auto-mpg.data", "c1", 398),
        ("penguins.csv", "species", 344),
        ("penguins_raw.csv", "'Body Mass (g)'", 342),
        ("wdbc.data", "c2", 569),
        ("abalone_scale.svm", "rings", 4177),
    ] {
        let folder = with_classic(name);
        let fit = folder.json(&format!("fit {name} --target {target} -o m.json"));
        assert_eq!(fit["rows"], rows, "{name}");
        let held_out = &fit["held_out"];
        let (figure, floor) = match held_out.get("accuracy") {
            Some(accuracy) => (accuracy, 0.9),
            None => (&held_out["targets"][0]["r2"], 0.3),
        };
        assert!(number(figure) > floor, "{name}: {figure}");
        assert_eq!(folder.json(&format!("score m.json {name}"))["rows"], rows, "{name}");
    }
}

/// From the README of genridge 0.7.2: α, the coefficients of the standardised columns, and df.
#[test]
#[ignore = "needs RIDGE_REFERENCE_DATA"]
fn longley_matches_genridge() {
    let folder = with_classic("longley.csv");
    let names = ["GNP", "Unemployed", "Armed.Forces", "Population", "Year", "GNP.deflator"];
    for published in [
        "0 -3.447192 -1.827886 -0.696210 -0.344197 8.431972 0.157380 6.000",
        "0.005 -1.042478 -1.491395 -0.623468 -0.935580 6.566532 -0.041750 5.415",
        "0.01 -0.179797 -1.361047 -0.588140 -1.003168 5.656287 -0.026122 5.135",
        "0.02 0.499494 -1.245137 -0.547633 -0.867553 4.626116 0.097663 4.818",
        "0.04 0.905947 -1.155229 -0.503911 -0.523471 3.576502 0.321240 4.478",
        "0.08 1.090705 -1.086421 -0.458252 -0.085963 2.641649 0.570252 4.128",
    ] {
        let alpha = published.split(' ').next().unwrap();
        let fit = folder.json(&format!("fit longley.csv --target Employed --alpha {alpha}"));
        let target = &fit["targets"][0];
        let effect = |name| {
            number(&target["coefficients"][name]) * number(&fit["standard_deviations"][name])
        };
        let effects = names.map(|name| format!("{:.6}", effect(name))).join(" ");
        assert_eq!(format!("{alpha} {effects} {:.3}", number(&target["df"])), published);
    }
    let grid: Vec<_> = (0..=1000).map(|k| (f64::from(k) / 1e4).to_string()).collect();
    let fit = folder
        .json(&format!("fit longley.csv -t GNP.deflator --select gcv --alphas {}", grid.join(",")));
    assert_eq!(fit["targets"][0]["alpha"], 0.0067);
}

/// From the lab of ISLR's chapter 6. glmnet iterates, so its figures hold to 1e-4.
#[test]
#[ignore = "needs RIDGE_REFERENCE_DATA"]
fn hitters_matches_glmnet() {
    let fit = with_classic("Hitters.csv").json("fit Hitters.csv --target Salary --alpha 6715.8073");
    let target = &fit["targets"][0];
    assert_close(number(&target["intercept"]), 407.356050, 1e-4);
    for (name, published) in [
        ("AtBat", 0.036957182),
        ("Hits", 0.138180344),
        ("HmRun", 0.524629976),
        ("Years", 1.107702929),
        ("Division=W", -6.215440973),
    ] {
        assert_close(number(&target["coefficients"][name]), published, 1e-4);
    }
}

#[test]
#[ignore = "needs RIDGE_REFERENCE_DATA"]
fn nist_has_its_certified_digits() {
    let folder = Folder::new();
    let wampler = ["Wampler1", "Wampler2", "Wampler3", "Wampler4", "Wampler5"];
    let others = [
        ("Norris", "", 12),
        ("Pontius", "--poly 2", 12),
        ("NoInt1", "--intercept none", 14),
        ("NoInt2", "--intercept none", 14),
        ("Filip", "--poly 10", 7),
        ("Longley", "", 13),
    ];
    for (name, options, digits) in
        wampler.map(|name| (name, "--poly 5", 13)).into_iter().chain(others)
    {
        let text = String::from_utf8(read(&format!("nist/{name}.dat"))).unwrap();
        let lines: Vec<_> = text.lines().collect();
        folder.write("t.txt", lines[60..].join("\n"));
        let certified = lines[30..60].iter().filter_map(|line| {
            let mut words = line.split_whitespace();
            let index: usize = words.next()?.strip_prefix('B')?.parse().ok()?;
            Some((index, words.next()?.parse::<f64>().ok()?))
        });
        assert!(certified.clone().count() > 0, "{name}");
        for backend in ["faer", "nalgebra", "ndarray"] {
            let fit =
                folder.json(&format!("fit t.txt -t c1 --alpha 0 --backend {backend} {options}"));
            let target = &fit["targets"][0];
            for (index, value) in certified.clone() {
                let found = match index {
                    0 => &target["intercept"],
                    2.. if options.contains("poly") => {
                        &target["coefficients"][format!("c2^{index}")]
                    }
                    _ => &target["coefficients"][format!("c{}", index + 1)],
                };
                let error = (number(found) / value - 1.0).abs();
                assert!(error <= 10f64.powi(-digits), "{name} B{index} on {backend}: {error:e}");
            }
        }
    }
}

#[test]
#[ignore = "needs RIDGE_REFERENCE_DATA"]
fn the_variance_components_of_lme4() {
    let folder = Folder::new();
    folder.write("ratings.csv.gz", read("tables/InstEval.csv.gz"));
    let ids = "--features s,d,dept,service --categorical s,d,dept --unpenalized service";
    let summary = folder.json(&format!("fit ratings.csv.gz -t y {ids} --learn-penalties"));
    let target = &summary["targets"][0];
    for (k, expected) in [0.105998, 0.265221, 0.006910].into_iter().enumerate() {
        assert_close(number(&target["groups"][k]["prior_variance"]), expected, 1e-3);
    }
    assert_close(number(&target["noise_variance"]), 1.3865, 1e-3);
    assert_close(number(&target["intercept"]), 3.282588, 1e-3);
    assert_close(number(&target["coefficients"]["service"]), -0.092642, 1e-3);
}
