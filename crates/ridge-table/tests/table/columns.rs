//! What becomes of each kind of column.

use crate::support::*;

/// A table of these cells as `x`, beside a number.
fn beside<T: AsRef<str>>(cells: &[T]) -> String {
    lone(cells).replace('\n', "\t1.5\n").replacen("1.5", "z", 1)
}

#[test]
fn text_becomes_indicators() {
    let two = read(lone(&["W", "E", "W"]));
    assert_eq!((two.column("x=W"), two.names.len()), (vec![1.0, 0.0, 1.0], 1));
    let more = read(lone(&["b", "", "None", "NA"]));
    assert_eq!(more.names, ["x=NA", "x=None", "x=b"]);
    assert_eq!(more.column("x=NA"), [0.0, 1.0, 0.0, 1.0]);
    assert_eq!(more.table.encoding().indicator_groups(), std::slice::from_ref(&(0..3)));
    read(lone(&["yes", "Yes", "no"])).noticed(&["differ only in case"]);
}

#[test]
fn codes_can_be_categories() {
    let options = with(|o| o.categorical = strings(&["x"]));
    assert_eq!(read_with(lone(&["10", "9.0", "", "9"]), &options).names, ["x=9", "x=10", "x=NA"]);
}

#[test]
fn dates_are_left_out_unless_named() {
    for date in [
        "2024-01-31",
        "2024-01-31T10:00:00Z",
        "1/31/24 9:05",
        "31.01.2024",
        "31-Jan-24",
        "Jan-24",
        "Wednesday, January 31, 2024",
        "31 janv. 2024",
        "2024-01",
        "2024Q1",
        "2024年1月31日",
    ] {
        let table = beside(&[date, &date.replace("24", "23"), date]);
        let left_out = read(&table);
        assert_eq!(left_out.names, ["z"], "{date}");
        left_out.noticed(&["dates", "\"x\""]);
        let named = with(|o| o.features = strings(&["x"]));
        if date.contains("janv") {
            refused(&table, &named, &["line 2", "2021-12-31", "--categorical"]);
            continue;
        }
        let years = read_with(&table, &named).column("x");
        assert!((years[0] - 2024.04).abs() < 0.05, "{date}");
        assert!((years[0] - years[1] - 1.0).abs() < 0.01, "{date}");
    }
    for cells in [["Market 12", "Market 13"], ["18.00.00", "19.00.00"], ["18-24", "25-34"]] {
        assert_eq!(read(beside(&cells)).names.len(), 2, "{cells:?}");
    }
}

#[test]
fn distinct_text_is_left_out_unless_named() {
    let table = beside(&(0..20).map(|i| format!("name{i}")).collect::<Vec<_>>());
    read(&table).noticed(&["distinct", "\"x\""]);
    assert_eq!(read(&table).names, ["z"]);
    assert_eq!(read_with(&table, &with(|o| o.categorical = strings(&["x"]))).names.len(), 21);
}

#[test]
fn a_named_number_is_always_kept() {
    let table = read(beside(&(1947..1963).map(|year| year.to_string()).collect::<Vec<_>>()));
    assert_eq!(table.names, ["x", "z"]);
    table.noticed(&["id", "\"x\"", "--drop"]);
}

#[test]
fn targets() {
    let classes = read("x,y\n1,dog\n2,cat\n3,\n4,dog\n");
    assert_eq!(classes.table.encoding().classes().unwrap(), ["cat", "dog"]);
    assert_eq!(classes.y, [1.0, 0.0, 1.0]);
    assert_eq!(read_with("x,y\n1,10\n2,9\n", &with(|o| o.classify = true)).y, [1.0, 0.0]);
    let many: String = (0..21).map(|i| format!("{i},k{i}\n")).collect();
    refused(format!("x,y\n{many}"), &target("y"), &["21 levels", "--classify"]);
    refused("x,y\n1,a\n2,a\n", &target("y"), &["1 level"]);

    let logged = with(|o| o.log_target = true);
    assert_eq!(read_with("x,y\n1,1\n2,8\n", &logged).y, [0.0, 8f64.ln()]);
    refused("x,y\n1,1\n2,0\n", &logged, &["line 3", "--log-target"]);
    let both = with(|o| o.targets = strings(&["y", "a"]));
    assert_eq!(read_with("a,x,y\n1,2,3\n4,5,6\n", &both).y, [3.0, 1.0, 6.0, 4.0]);
}

#[test]
fn roles() {
    let table = "a,b,g,c,y\n2,1,u,p,1\n3,2,v,q,2\n4,3,u,p,3\n";
    let options = with(|o| {
        (o.drop, o.unpenalized) = (strings(&["b"]), strings(&["a^2", "c"]));
        (o.groups, o.poly) = (Some("g".into()), Some(3));
    });
    let read = read_with(table, &options);
    assert_eq!(read.names, ["a", "a^2", "a^3", "c=q"]);
    assert_eq!(read.x[1], [3.0, 9.0, 27.0, 1.0]);
    assert_eq!(read.table.unpenalized(), [1, 3]);
    assert_eq!(read.table.groups().unwrap().unwrap(), [0, 1, 0]);
    assert!(refused(table, &with(|o| o.features = strings(&["y"])), &["--features"]).is_usage());
    refused("x,y\n1e200,1\n2,2\n", &with(|o| o.poly = Some(2)), &["\"x\"", "overflows"]);
}

#[test]
fn whole_numbers_that_may_be_codes_are_pointed_out() {
    let mut random = fastrand::Rng::with_seed(0);
    type Draw = fn(&mut fastrand::Rng, u32) -> u32;
    let columns: [(&str, Draw, bool); 13] = [
        ("hr", |_, i| i % 24, true),
        ("area", |r, _| 98_001 + 3 * r.u32(..70), true),
        ("s", |r, _| r.u32(1..3000), true),
        ("user_id", |r, _| r.u32(..100).pow(2) + r.u32(..99), true),
        ("pool", |r, i| if i % 50 == 0 { 37 * r.u32(..20) } else { 0 }, false),
        ("week", |r, _| r.u32(1..53), true),
        ("who", |r, _| 300_000_007 + 1_234_567 * r.u32(..100), true),
        ("flag", |r, _| r.u32(..2), false),
        ("age", |r, _| r.u32(18..90), false),
        ("built", |r, _| r.u32(1900..2020), false),
        ("price", |r, _| 500 * r.u32(20..200), false),
        ("sqft", |r, _| r.u32(400..5000), false),
        ("visits", |r, _| r.u32(..20) * r.u32(..20), false),
    ];
    let mut text = columns.map(|column| column.0).join(",") + ",y\n";
    for i in 0..72_000 {
        text.extend(columns.map(|column| format!("{},", column.1(&mut random, i))));
        text += &format!("{}\n", i % 5);
    }
    let table = read(&text);
    let notice =
        table.table.notices().iter().find(|notice| notice.contains("--categorical")).unwrap();
    for (name, _, is_code) in columns {
        assert_eq!(notice.contains(&format!("{name:?}")), is_code, "{name} in {notice}");
    }
}

#[test]
fn a_constant_number_is_pointed_out() {
    read(beside(&["1", "2", "3"])).noticed(&["constant", "\"z\""]);
}

#[test]
fn a_column_of_few_values_gets_only_the_powers_that_they_tell_apart() {
    let rows: String = (0..12).map(|i| format!("{},{},{i},{i}\n", i % 2, i % 3)).collect();
    let text = format!("flag,dose,x,y\n{rows}");
    let table = read_with(&text, &with(|o| o.poly = Some(3)));
    assert_eq!(table.names, ["flag", "dose", "dose^2", "x", "x^2", "x^3"]);
    assert_eq!(table.x[5], [1.0, 2.0, 4.0, 5.0, 25.0, 125.0]);
    assert_scores_alike(file(&text).path(), &table);
}
