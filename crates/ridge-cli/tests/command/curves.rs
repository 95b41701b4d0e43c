//! Smooths, interactions, kernels and dates.

use std::fmt::Write;

use crate::support::{Folder, assert_close, number, records};

/// Sales that follow a wave in the price, with a slope on the size that depends on the shop.
fn shops(folder: &Folder, name: &str, seed: u64) {
    let (mut table, mut random) =
        ("price,size,shop,w,sales,busy\n".to_owned(), fastrand::Rng::with_seed(seed));
    for i in 0..900 {
        let (price, size) = (10.0 * random.f64(), random.f64());
        let sales = 9.0 + price.sin() + size * [-2.0, 0.0, 2.0][i % 3] + 0.2 * random.f64();
        let (price, shop) =
            (if i % 300 == 5 { String::new() } else { price.to_string() }, ["a", "b", "c"][i % 3]);
        writeln!(table, "{price},{size},{shop},{},{sales},{}", 1 + i % 2, sales > 9.0).unwrap();
    }
    folder.write(name, table);
}

#[test]
fn terms_are_listed_saved_and_plotted() {
    let folder = Folder::new();
    shops(&folder, "shops.csv", 1);
    shops(&folder, "new.csv", 2);
    let fit = "fit shops.csv -t sales --drop busy --weights w";
    for (terms, named) in [
        ("--smooth price --interact size:shop", "size:shop"),
        ("--smooth all --kernel rbf --centers 100", "(kernel)"),
    ] {
        let summary = folder.json(&format!("{fit} {terms} -o model.json"));
        assert!(number(&summary["held_out"]["targets"][0]["rmse"]) < 0.11, "{terms}");
        let groups = summary["targets"][0]["groups"].as_array().unwrap();
        assert!(
            ["s(price)", named]
                .iter()
                .all(|name| groups.iter().any(|group| group["name"] == *name))
        );
        for (key, total) in [("share", 1.0), ("df", number(&summary["targets"][0]["df"]))] {
            assert_close(groups.iter().map(|group| number(&group[key])).sum(), total, 1e-6);
        }
        let scores = folder.json("score model.json shops.csv --weights w");
        assert_close(
            number(&scores["targets"][0]["mse"]),
            number(&summary["targets"][0]["mse"]),
            1e-6,
        );
        let scores = folder.json("score model.json new.csv --interval 0.9");
        assert_close(number(&scores["targets"][0]["coverage"]), 0.9, 0.06);
    }
    let (_, notices) = folder.run(0, &format!("{fit} --smooth price --kernel laplacian --centers 50 -o model.json --report report.html"));
    assert!(notices.contains("holds some training rows"));
    assert!(folder.read("report.html").contains("Effect of price on sales"));
    folder.write("typo.csv", "price,size,shop\n5,0.5,a\n589,0.5,a\n");
    let (predictions, notices) = folder.run(0, "predict model.json typo.csv");
    assert!(notices.contains("on line 3, \"price\" is 589"), "{notices}");
    assert!((5.0..13.0).contains(&records(&predictions)[2][0].parse::<f64>().unwrap()));
    let classes =
        folder.json("fit shops.csv -t busy --drop sales --smooth price --interact size:shop");
    assert!(number(&classes["held_out"]["accuracy"]) > 0.9);
}

#[test]
fn terms_that_cannot_be_made_are_refused_by_name() {
    let folder = Folder::new();
    shops(&folder, "shops.csv", 1);
    for (options, naming) in [
        ("--smooth shop", "\"shop\" has levels"),
        ("--smooth w", "\"w\" has only 2 distinct values"),
        ("--smooth price --alpha 1", "learn their own penalties"),
        ("--interact price", "as A:B"),
        ("--interact price:shp", "\"shp\" is not a feature"),
        ("--gamma 1", "--kernel"),
    ] {
        folder.refuses(2, &format!("fit shops.csv -t sales {options}"), naming);
    }
}

/// A trend of 1 a day, 5 more on Saturdays, and 3 more at six in the evening, over the first days of
/// three months of 2021, latest first. The 1st of January was a Friday.
fn diary(folder: &Folder, days: usize, spell: impl Fn(usize, usize, usize) -> String) {
    let mut table = "when,y\n".to_owned();
    for (month, first) in [(3, 59), (2, 31), (1, 0)] {
        for (day, hour) in (1..=days).rev().flat_map(|day| [(day, 18), (day, 6)]) {
            let y = (first + day) as f64
                + hour as f64 / 24.0
                + 5.0 * f64::from((first + day) % 7 == 2)
                + 3.0 * f64::from(hour == 18);
            writeln!(table, "\"{}\",{y}", spell(month, day, hour)).unwrap();
        }
    }
    folder.write("diary.csv", table);
}

#[test]
fn every_spelling_of_a_date_gives_its_trend_weekday_and_hour() {
    const MONTHS: [&str; 4] = ["", "January", "February", "March"];
    let spellings: [fn(usize, usize, usize) -> String; 8] = [
        |m, d, h| format!("2021-{m:02}-{d:02} {h:02}:00:00"),
        |m, d, h| format!("2021-{m:02}-{d:02}T{h:02}:00:00.000+01:00"),
        |m, d, h| format!("{d:02}/{m:02}/2021 {h}:00"),
        |m, d, h| format!("{m}/{d}/21 6:00 {}", if h == 6 { "AM" } else { "PM" }),
        |m, d, h| format!("{d}.{m}.2021 {h}:00"),
        |m, d, h| format!("{d}-{}-21 {h}:00", &MONTHS[m][..3]),
        |m, d, h| format!("Mon, {} {d}th, 2021 {h}:00 GMT", MONTHS[m]),
        |m, d, h| format!("2021{m:02}{d:02}T{h:02}0000Z"),
    ];
    let folder = Folder::new();
    for spell in spellings {
        diary(&folder, 20, spell);
        let summary = folder
            .json("fit diary.csv -t y --dates when --alpha 1e-9 --unpenalized when -o model.json");
        let of = |name: &str| number(&summary["targets"][0]["coefficients"][format!("when{name}")]);
        let found =
            [of(""), of(".weekday=Sat") - of(".weekday=Sun"), of(".hour=18") - of(".hour=6")];
        found
            .into_iter()
            .zip([365.2425, 5.0, 3.0])
            .for_each(|(found, expected)| assert_close(found, expected, 1e-6));
        // The 2nd of March was day 61, and the model remembers which of day and month comes first.
        folder.write("next.csv", format!("when\n\"{}\"\n", spell(3, 2, 6)));
        assert_close(
            records(&folder.ok("predict model.json next.csv"))[1][0].parse().unwrap(),
            61.25,
            1e-6,
        );
    }
}

#[test]
fn dates_that_could_be_read_two_ways_are_refused_and_forecasts_go_by_date() {
    let folder = Folder::new();
    diary(&folder, 12, |m, d, h| format!("{d}/{m}/2021 {h}:00"));
    folder.refuses(1, "fit diary.csv -t y --features when", "give --day-first or --month-first");
    let (_, notices) = folder.run(0, "fit diary.csv -t y --features when --day-first");
    assert!(notices.contains("flatters a forecast"));
    let fit = "fit diary.csv -t y --dates when --day-first --select forward --alphas 1";
    let backward = folder.json(fit);
    let text = folder.read("diary.csv");
    folder.write(
        "diary.csv",
        format!("when,y\n{}\n", Vec::from_iter(text.lines().rev().take(72)).join("\n")),
    );
    assert_close(
        number(&folder.json(fit)["targets"][0]["cv_mse"]),
        number(&backward["targets"][0]["cv_mse"]),
        1e-8,
    );
}

#[test]
fn two_digit_years_that_could_come_first_are_refused() {
    let folder = Folder::new();
    diary(&folder, 20, |m, d, h| format!("21-{m:02}-{d:02} {h}:00"));
    folder.refuses(1, "fit diary.csv -t y --dates when", "--year-first");
    let summary =
        folder.json("fit diary.csv -t y --dates when --year-first --alpha 1e-9 --unpenalized when");
    assert_close(number(&summary["targets"][0]["coefficients"]["when"]), 365.2425, 1e-6);
}

#[test]
fn a_forward_split_never_parts_rows_of_one_date() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(4));
    let mut rows = Vec::from_iter(
        (0..230).map(|i| format!("2021-01-{:02},{},{}\n", 1 + i % 23, random.f64(), random.f64())),
    );
    let errors = [0, 1].map(|_| {
        random.shuffle(&mut rows);
        folder.write("t.csv", format!("day,x,y\n{}", rows.concat()));
        let summary = folder.json("fit t.csv -t y --features x --select forward --alphas 1");
        number(&summary["targets"][0]["cv_mse"])
    });
    assert_close(errors[0], errors[1], 1e-9);
}

#[test]
fn curves_in_all_columns_are_never_much_worse_than_a_line() {
    let folder = Folder::new();
    for seed in 0..3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut row = |_| {
            let x = [0; 25].map(|_| random.f64());
            let y = x.iter().sum::<f64>() + random.f64();
            x.iter().map(|x| format!("{x},")).collect::<String>() + &format!("{y}\n")
        };
        let header: String = (0..25).map(|j| format!("x{j},")).collect();
        folder.write("t.csv", header + "y\n" + &(0..50).map(&mut row).collect::<String>());
        let [line, curves] = ["", "--smooth all"].map(|options| {
            let summary = folder.json(&format!("fit t.csv -t y -o m.json {options}"));
            number(&summary["held_out"]["targets"][0]["rmse"])
        });
        assert!(curves <= 1.02 * line, "{curves} against {line}");
    }
}
