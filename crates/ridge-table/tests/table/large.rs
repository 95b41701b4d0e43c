//! Tables of many chunks, and the limits.

use ridge_core::{Features, Rows};
use ridge_table::Training;

use crate::support::*;

const ROWS: usize = 60_000;

/// About 1 MB, with `x` given by the row's number.
fn long(x: impl Fn(usize) -> String) -> String {
    let row = |i| format!("{};\"a\n{}\";{i}\n", x(i), ["p;", "q\"\""][i % 2]);
    format!("x;c;y\n{}", (0..ROWS).map(row).collect::<String>())
}

#[test]
fn threads_and_spilling_change_no_bit() {
    let text = long(|i| if i % 7 == 0 { String::new() } else { format!("{}.25", i % 1000) });
    let held = read(&text);
    assert!(held.table.whole().is_some());
    assert!(held.y.iter().enumerate().all(|(i, &y)| y == i as f64));
    assert_eq!(held.x[ROWS - 1], [999.25, 1.0]);
    assert_scores_alike(file(&text).path(), &held);
    for (threads, memory) in [(1, 0), (3, 100_001)] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let spilled = pool.install(|| read_with(&text, &with(|o| o.memory = Some(memory))));
        assert!(spilled.table.whole().is_none());
        assert!(spilled.x == held.x && spilled.y == held.y);
        assert_eq!(spilled.table.line(ROWS - 1).unwrap(), 2 * ROWS as u64);
    }
}

#[test]
fn late_rows_can_change_a_guess() {
    let late = |early: &str, last: &str| long(|i| if i + 1 < ROWS { early } else { last }.into());
    let last = |text: String| read(text).column("x")[ROWS - 1];
    assert_eq!(last(late("", "2.5")), 2.5);
    assert_eq!(last(late("None", "2.5")), 2.5);
    assert_eq!(last(late("1", "2,5")), 2.5);
    assert_eq!(read(late("1.234", "2,5")).column("x")[0], 1234.0);
    refused(late("1", "oops"), &target("y"), &[&format!("line {}", 2 * ROWS), "oops"]);
}

#[test]
fn twenty_thousand_columns() {
    let line = |cell: &dyn Fn(usize) -> String| (0..20_000).map(cell).collect::<String>();
    let rows: String = (0..5).map(|i| line(&|j| format!("{}.5,", i + j)) + "1\n").collect();
    let table = read(format!("Title\n\n{}y\n{rows}", line(&|j| format!("g{j},"))));
    assert_eq!((table.names.len(), table.x[4][19_999]), (20_000, 20_003.5));
}

#[test]
fn many_levels_stay_codes() {
    for width in [1, 200] {
        let text = long(|i| format!("k{:0width$}", i % 12_000));
        let table = Training::read(file(&text).path(), &target("y"), &|_, _| ()).unwrap();
        let (names, data) = (table.encoding().feature_names(), table.whole().unwrap());
        let Features::Sparse(x) = data.x() else { panic!("the indicators are dense") };
        assert_eq!((x.rows(), x.cols()), (ROWS, 12_001));
        for i in (0..ROWS).step_by(997) {
            let (level, value) = x.entries(i).next().unwrap();
            assert_eq!((&names[level], value), (&format!("x=k{:0width$}", i % 12_000), 1.0));
            assert_eq!(data.y().get(i, 0), i as f64);
        }
    }
}

#[test]
fn limits_are_refused_by_name() {
    let y = target("y");
    let ids: String = (0..1_000_001).map(|i| format!("k{i},1\nk{i},2\n")).collect();
    refused(format!("x,y\n{ids}"), &y, &["\"x\"", "over 1000000 levels", "--drop"]);
    refused(vec![b'a'; 33 << 20], &y, &["line 1", "32 MiB"]);
    refused(format!("x,y\n{}1\n", ",".repeat(2_000_000)), &y, &["2000000 columns"]);
    assert!(refused("x,y\n1,2\n", &with(|o| o.poly = Some(101)), &["--poly"]).is_usage());
}
