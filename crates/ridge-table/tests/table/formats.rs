//! Archives, pipes, workbooks, Parquet and svmlight. `fixtures/make.py` writes the binary files.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::layouts::{CLEAN, assert_is_clean};
use crate::support::*;

const WORKBOOK: &[u8] = include_bytes!("fixtures/houses.xlsx");
const PARQUET: &[u8] = include_bytes!("fixtures/houses.parquet");

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn archives() {
    let (start, end) = CLEAN.split_at(10);
    let zstd = zstd::encode_all(CLEAN.as_bytes(), 1).unwrap();
    for archive in [gzip(CLEAN), [gzip(start), gzip(end)].concat(), zstd] {
        assert_is_clean(&read(&archive));
        refused(&archive[..archive.len() - 12], &target("y"), &["cut-off"]);
    }
}

/// The test runs itself again, with the table on its standard input.
#[test]
fn standard_input() {
    if std::env::var_os("TABLE_ON_STDIN").is_some() {
        return assert_is_clean(&Read::open("-".as_ref(), &target("y")).unwrap());
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "formats::standard_input"]).env("TABLE_ON_STDIN", "1");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&gzip(CLEAN)).unwrap();
    let report = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(report.contains("1 passed"), "{report}");
}

#[test]
fn a_workbook_is_read_from_the_sheet_with_the_target() {
    let table = read(WORKBOOK);
    assert_is_clean(&table);
    table.noticed(&["\"Houses\"", "--sheet"]);
    table.noticed(&["dates", "\"sold\""]);
    assert_eq!(table.table.line(0).unwrap(), 4);
    assert_scores_alike(file(WORKBOOK).path(), &table);
    let absent = with(|o| o.format.sheet = Some("House".into()));
    assert!(refused(WORKBOOK, &absent, &["did you mean \"Houses\""]).is_usage());
}

#[test]
fn stored_numbers_ignore_the_decimal_mark_of_text_cells() {
    let table = read_with(WORKBOOK, &with(|o| o.format.sheet = Some("3".into())));
    assert_eq!((table.column("x"), table.y), (vec![1.234, 5.678], vec![12.5, 0.5]));
}

#[test]
fn parquet() {
    refused(PARQUET, &target("y"), &["\"tags\"", "nested", "--drop"]);
    let table = read_with(PARQUET, &with(|o| o.drop = strings(&["tags"])));
    assert_is_clean(&table);
    table.noticed(&["dates", "\"sold\""]);
    table.noticed(&["row names"]);
    assert_scores_alike(file(PARQUET).path(), &table);
}

#[test]
fn cut_off_files_are_errors() {
    refused(&WORKBOOK[..WORKBOOK.len() / 2], &target("y"), &["xlsx"]);
    refused(&PARQUET[..PARQUET.len() / 2], &target("y"), &["Parquet"]);
}

#[test]
fn svmlight() {
    let text = "# comment\n1.5 qid:1 3:2 1:1 3:0.5 # note\r\n-1\n2 4000000000:7\n";
    let table = read(text);
    assert_eq!(table.names, ["c1", "c3", "c4000000000"]);
    assert_eq!(table.x, [[1.0, 2.5, 0.0], [0.0; 3], [0.0, 0.0, 7.0]]);
    assert_eq!(table.y, [1.5, -1.0, 2.0]);
    assert_scores_alike(file(text).path(), &table);
    assert_eq!(predict("0 2:9 3:1\n", &table).unwrap().x, [[0.0, 1.0, 0.0]]);
    let label_first = read_with(text, &target("c1"));
    assert_eq!(label_first.names[..2], ["c2", "c4"]);
    assert_scores_alike(file(text).path(), &label_first);
    for entry in ["-1:2", "5000000000:1", "2:nan", "7"] {
        refused(format!("1 1:1\n2 {entry}\n"), &target("y"), &["line 2", entry]);
    }
}
