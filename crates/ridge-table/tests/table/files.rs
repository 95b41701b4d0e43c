//! Several files, and folders of parts, as one table.

use std::path::{Path, PathBuf};

use ridge_table::{Error, Purpose, Training};
use tempfile::TempDir;

use crate::support::*;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

fn read_all(files: &[(&str, &str)]) -> Result<Read, Error> {
    Read::open(folder(files).path(), &target("y"))
}

#[test]
fn each_file_has_its_own_layout_and_order_of_columns() {
    let parts = folder(&[
        ("part-1.csv", "x,c,y\n1.5,a,1\n"),
        ("part-2.csv", "Title\nY;c;x\n2;b;1.002,5\n3;a;1.003\n"),
        ("part-3.csv", "x,c,y\n"),
        ("part-4.csv", ""),
        ("part-10.csv", "x,c,y\n4,b,4\n"),
        ("_SUCCESS", "done"),
        (".part-1.csv.crc", "sums"),
    ]);
    let table = Read::open(parts.path(), &target("y")).unwrap();
    assert_eq!(table.x, [[1.5, 0.0], [1002.5, 1.0], [1003.0, 0.0], [4.0, 1.0]]);
    assert_eq!(table.y, [1.0, 2.0, 3.0, 4.0]);
    let place = |row| {
        (table.table.file(row).and_then(Path::file_name).unwrap(), table.table.line(row).unwrap())
    };
    assert_eq!([place(2), place(3)], [("part-2.csv".as_ref(), 4), ("part-10.csv".as_ref(), 2)]);
    assert_scores_alike(parts.path(), &table);
    let echoed = apply(parts.path(), table.table.encoding(), Purpose::Predict).unwrap();
    assert_eq!(echoed.cells[2], ["1.003", "a", "3"]);
}

#[test]
fn files_are_read_in_the_order_given() {
    let [a, b] = ["1 1:1\n", "2 2:1\n3 1:2\n"].map(file);
    let paths = [&b, &a, &a].map(|file| PathBuf::from(file.path()));
    let table = Training::read_all(&paths, &target("y"), &|_, _| ()).unwrap();
    assert_eq!([table.file(1), table.file(2)], [Some(b.path()), Some(a.path())]);
    assert!(table.notices()[0].contains("twice"), "{:?}", table.notices());
}

#[test]
fn folders_that_are_named_for_a_value_are_a_column() {
    let table = read_all(&[
        ("city=New%20York/year=2023/0.csv", "x,y\n1,1\n"),
        ("city=Oslo/year=2025/0.csv", "y,x\n2,2\n"),
        ("city=Oslo/year=__HIVE_DEFAULT_PARTITION__/0.csv", "x,city,y\n3,Oslo,3\n"),
    ])
    .unwrap();
    assert_eq!(table.names, ["x", "city=Oslo", "year"]);
    assert_eq!(table.x, [[1.0, 0.0, 2023.0], [2.0, 1.0, 2025.0], [3.0, 1.0, 2024.0]]);
}

#[test]
fn an_error_names_its_own_file() {
    for (second, parts) in [
        ("x,y\n3,4\noops,5\n", &["b.csv: line 3", "oops"][..]),
        ("x,z,y\n3,4,5\n", &["b.csv: column \"z\"", "a.csv", "same columns"]),
        ("y\n3\n", &["b.csv: column \"x\"", "missing"]),
        ("1 1:3\n", &["b.csv", "format"]),
    ] {
        says(read_all(&[("a.csv", "x,y\n1,2\n2,3\n"), ("b.csv", second)]), parts);
    }
    says(read_all(&[("_SUCCESS", "")]), &["no files"]);
    says(read_all(&[("a.csv", "x,y\n1,2\n"), ("_delta_log/0.json", "{}")]), &["Delta Lake"]);
}

#[test]
fn more_parts_than_can_be_open_at_once() {
    let parts = Vec::from_iter((0..3000).map(|i| (format!("{i}.csv"), format!("x,y\n1,{i}\n"))));
    let table = read_all(&Vec::from_iter(parts.iter().map(|(name, text)| (&**name, &**text))));
    assert_eq!(table.unwrap().y, Vec::from_iter((0..3000).map(f64::from)));
}

#[test]
fn a_decimal_mark_carries_over_only_to_files_of_the_same_kind() {
    let (us, de, vague) = ("x,y\n4.715,1\n", "x;y\n0,5;2\n", "x;y\n1.250;3\n");
    assert_eq!(
        read_all(&[("a", us), ("b", de), ("c", vague)]).unwrap().x,
        [[4.715], [0.5], [1250.0]]
    );
    assert_eq!(read_all(&[("a", de), ("b", us)]).unwrap().x, [[0.5], [4.715]]);
    says(read_all(&[("a", "x,y\n0.5,1\n"), ("b", vague)]), &["b: line 2", "two ways"]);
}

#[test]
fn spellings_that_differ_by_format_or_look_like_numbers() {
    let flags = read_all(&[("a", "x,y\nTrue,1\nFalse,2\n"), ("b", "x;y\nTRUE;3\n")]).unwrap();
    assert_eq!(flags.x, [[1.0], [0.0], [1.0]]);
    let rows = "y\n1\n2\n";
    let versions = read_all(&[("v=3.1/0", rows), ("v=3.10/0", rows), ("v=3.9/0", rows)]).unwrap();
    assert_eq!(versions.names, ["v=3.1", "v=3.10", "v=3.9"]);
    says(read_all(&[("a", "1 0:1 1:2\n"), ("b", "2 1:1 2:2\n")]), &["b: ", "count from 0"]);
}

#[test]
fn only_some_parts_need_have_an_index() {
    let (plain, indexed) = ("x,y\n1,2\n", "__index_level_0__,x,y\n7,3,4\n");
    assert_eq!(read_all(&[("a", plain), ("b", indexed)]).unwrap().x, [[1.0], [3.0]]);
    assert_eq!(read_all(&[("a", indexed), ("b", plain)]).unwrap().x, [[3.0], [1.0]]);
}
