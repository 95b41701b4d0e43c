//! Numbers, amounts and missing values.

use ridge_table::{Decimal, Missing};

use crate::support::*;

#[test]
fn amounts_are_numbers() {
    for (cells, values) in [
        (["$215,000", "$1,000.50", "($20)"], [215_000.0, 1000.5, -20.0]),
        (["$ 1,200.00", "$ (3.00)", "$ -"], [1200.0, -3.0, 0.0]),
        (["12%", "0.7 %", "-150%"], [0.12, 0.007, -1.5]),
        (["1.200,50 €", "3 €", "-4,5 €"], [1200.5, 3.0, -4.5]),
        (["CA$5", "CA$6", "7"], [5.0, 6.0, 7.0]),
        (["₹1,23,456.5", "₹7", "₹8"], [123_456.5, 7.0, 8.0]),
        (["1'200.5", "−2", "3.5-"], [1200.5, -2.0, -3.5]),
        (["12kg", "3.5kg", "4 kg"], [12.0, 3.5, 4.0]),
        (["85 m2", "90 m2", "60.5 m2"], [85.0, 90.0, 60.5]),
        (["36 months", "60 months", "36 months"], [36.0, 60.0, 36.0]),
        (["1 year", "2 years", "9 years"], [1.0, 2.0, 9.0]),
        (["+1.", ".5", "1E-3"], [1.0, 0.5, 0.001]),
    ] {
        let table = read(lone(&cells));
        assert_eq!(table.column("x"), values, "{cells:?}");
        assert_scores_alike(file(lone(&cells)).path(), &table);
    }
}

#[test]
fn mixed_amounts_are_refused_by_name() {
    for cells in [
        ["$1.2M", "$850K", "$3M"],
        ["1.2M", "850K", "3M"],
        ["5 kg", "300 g", "2 kg"],
        ["$5", "€6", "$7"],
        ["12%", "15", "20%"],
        ["3.9k", "302", "1.2k"],
        ["302", "900", "3.9K"],
        ["1.2 million", "850000", "2 million"],
        ["3.9k views", "302 views", "1.2k views"],
        ["3.9 Mill.", "60000", "1.5 Mill."],
        ["15 bps", "2", "40 bps"],
        ["5.5 Lakh", "85000", "7 Lakh"],
        ["1.5", "2.5", "3,5"],
    ] {
        refused(lone(&cells), &target("y"), &["column \"x\"", "line"]);
    }
}

#[test]
fn a_second_unit_is_refused_wherever_it_stands() {
    for (values, odd) in [(30, 40..41), (30, 0..1), (3, 9..10), (30, 0..30)] {
        let cell =
            |i| format!("{}.5 {}", i % values, if odd.contains(&i) { "km/kg" } else { "kmpl" });
        refused(lone(&Vec::from_iter((0..70).map(cell))), &target("y"), &["km/kg", "unit"]);
    }
}

#[test]
fn a_new_table_cannot_add_or_drop_a_multiplier() {
    says(predict("x\n3.9k\n", &read(lone(&["300", "5000"]))), &["3.9k", "unit"]);
    says(predict("x\n3900\n", &read(lone(&["1k", "5k"]))), &["3900", "unit", "\"k\""]);
    assert_eq!(predict("x\n4\n", &read(lone(&["1 kg", "5 kg"]))).unwrap().x, [[4.0]]);
}

#[test]
fn names_with_digits_are_levels() {
    for cells in [
        ["4WD", "2WD", "4WD"],
        ["1Story", "2Story", "1Story"],
        ["A", "B", "7"],
        ["6 months", "1 year", "2 years"],
        ["1B", "2B", "1B"],
        ["$60K - $80K", "$80K - $120K", "$120K +"],
    ] {
        assert!(read(lone(&cells)).names[0].starts_with("x="), "{cells:?}");
    }
}

#[test]
fn strays_and_infinities_are_errors() {
    for stray in ["oops", "inf", "-Infinity", "1e999", "#DIV/0!", "<5", "-", "--1", "-+1"] {
        let error =
            refused(lone(&["1", "2", stray, "4"]), &target("y"), &["line 4", "\"x\"", stray]);
        assert!(!error.is_usage());
    }
    refused("x,y\n1,2\n2,3\n3,high\n", &target("y"), &["line 4", "\"y\"", "high"]);
    let mostly_unknown = [&["unknown"; 9][..], &["1.5", "2", "3", "4", "5"]].concat();
    refused(lone(&mostly_unknown), &target("y"), &["unknown", "--na"]);
}

#[test]
fn a_number_with_two_readings_needs_the_option() {
    let table = lone(&["1,234", "5", "12,500"]);
    refused(&table, &target("y"), &["1,234", "line 2", "--decimal"]);
    refused("x;y\n1.234;1\n5;2\n", &target("y"), &["1.234", "--decimal"]);
    refused(lone(&["1.234 €", "5 €"]), &target("y"), &["--decimal"]);
    let under = |mark| read_with(&table, &with(|o| o.format.decimal = Some(mark))).column("x");
    assert_eq!(under(Decimal::Point), [1234.0, 5.0, 12500.0]);
    assert_eq!(under(Decimal::Comma), [1.234, 5.0, 12.5]);
    assert_eq!(read(lone(&["1,234", "0,5"])).column("x"), [1.234, 0.5]);
}

#[test]
fn missing_features_take_the_mean() {
    for gap in ["", "NA", "NaN", "nan", "null", "NULL", "?", "#N/A", "n/a", "None", "."] {
        let table = read(lone(&["1", gap, "5"]));
        assert_eq!(table.column("x"), [1.0, 3.0, 5.0], "{gap}");
        table.noticed(&["mean", "\"x\""]);
    }
    let weighted = with(|o| o.weights = Some("w".into()));
    let table = read_with("x,w,y\n1,3,1\n,1,2\n5,1,3\n99,0,4\n", &weighted);
    assert_eq!((table.column("x"), table.weights), (vec![1.0, 2.0, 5.0], vec![3.0, 1.0, 1.0]));
    refused("x,w,y\n1,-1,1\n", &weighted, &["line 2", "\"w\""]);
}

#[test]
fn missing_features_can_drop_the_row_or_stop() {
    let table = lone(&["1", "", "5"]);
    assert_eq!(read_with(&table, &with(|o| o.missing = Missing::Drop)).y, [0.0, 2.0]);
    refused(&table, &with(|o| o.missing = Missing::Error), &["line 3", "\"x\""]);
}

#[test]
fn a_row_with_no_target_leaves_no_trace() {
    let table = read("x,c,y\n1,a,1\n100,z,\n,b,2\n3,a,3\n");
    assert_eq!(table.x, [[1.0, 0.0], [2.0, 1.0], [3.0, 0.0]]);
    table.noticed(&["dropped 1 row", "no target"]);
    refused("x,y\n1,\n2,NA\n", &target("y"), &["no rows", "no target"]);
}

#[test]
fn a_frequent_far_value_is_pointed_out() {
    let cell = |i: i32| if i % 5 == 0 { "-200.0".into() } else { (i % 5).to_string() };
    let table = lone(&(0..40).map(cell).collect::<Vec<_>>());
    read(&table).noticed(&["--na -200"]);
    let declared = read_with(&table, &with(|o| o.format.na = strings(&["-200"])));
    assert_eq!(declared.column("x")[..2], [2.5, 1.0]);
    assert_eq!(predict("x\n-200\n", &declared).unwrap().x, [[2.5]]);
}

#[test]
fn a_row_of_totals_is_refused() {
    let table = "n,x,y\na,10,5.5\nb,20,1\na,30,2\nTotal,60,8.5\n";
    refused(table, &target("y"), &["line 5", "totals"]);
    refused("x,y\n10,1.5\n20,3\n30,4.5\n60,9\n", &target("y"), &["line 5", "totals"]);
    for rows in [13, 40] {
        let doubling: String = (0..rows).map(|k| format!("{0},{0}\n", 1_u64 << k)).collect();
        assert_eq!(read(format!("x,y\n{doubling}")).y.len(), rows);
    }
}

#[test]
fn every_double_is_read_exactly() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw = || (random.f64() - 0.5) * 10f64.powi(random.i32(-12..12));
    let spell = |(i, x): (usize, f64)| match i % 3 {
        0 => format!("{x:e}"),
        1 => format!("{x}"),
        _ => format!("{x:.*}", i % 20),
    };
    let cells: Vec<_> = (0..6000).map(|i| spell((i, draw()))).collect();
    let values: Vec<f64> = cells.iter().map(|cell| cell.parse().unwrap()).collect();
    assert!(read(lone(&cells)).column("x") == values);
    assert!(read(lone(&cells).replace('.', ",")).column("x") == values);
}
