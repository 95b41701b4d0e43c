//! Archives, pipes, and formats that are not read.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::layouts::{CLEAN, assert_is_clean};
use crate::support::*;

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn archives() {
    let (start, end) = CLEAN.split_at(10);
    let zstd = zstd::encode_all(CLEAN.as_bytes(), 1).unwrap();
    let bzip2 = |text: &str| {
        let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    assert_is_clean(&read([gzip(start), vec![0; 3], gzip(end), vec![0; 20_000]].concat()));
    refused([gzip(CLEAN), b"more".into()].concat(), &target("y"), &["damaged"]);
    let streams = [bzip2(start), bzip2(end)].concat();
    for archive in [gzip(CLEAN), [gzip(start), gzip(end)].concat(), zstd, bzip2(CLEAN), streams] {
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
fn other_formats_are_refused_by_name() {
    let arff = format!("{}\n@RELATION iris\n@DATA\n1,2\n", "% a comment\n".repeat(900));
    let tar = [&b"t.csv"[..], &[0; 252], b"ustar\0"].concat();
    let files: [(&[u8], &str); 14] = [
        (arff.as_bytes(), "ARFF"),
        (b"[\n  {\"x\": 1, \"y\": 2}\n]", "JSON"),
        (b"{\"x\":1,\"y\":2}\n{\"x\":2,\"y\":3}\n", "JSON"),
        (b"<!DOCTYPE html>\n<html>", "HTML"),
        (b"%%MatrixMarket matrix coordinate real general\n", "Matrix Market"),
        (b"ARROW1\0\0", "Feather"),
        (b"\x89HDF\r\n", "HDF5"),
        (b"\x93NUMPY\x01", "NumPy"),
        (b"\x80\x05\x95", "pickle"),
        (&gzip(b"X\n\0\0\0\x03"), "RDS"),
        (b"<stata_dta><header>", "Stata"),
        (b"SQLite format 3\0", "SQLite"),
        (b"\xfd7zXZ\0", "xz"),
        (&gzip(tar), "tar"),
    ];
    for (bytes, name) in files {
        refused(bytes, &target("y"), &[name, "save it as CSV"]);
    }
    for name in ["ORCID", "CDF", "BZh9", "PAR1", "[x]", "{x}", "% change", "Obj"] {
        assert_eq!(read(format!("{name},y\n1,2\n3,4\n")).names, [name]);
    }
}
