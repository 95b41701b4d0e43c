//! Formats that are not read, told by how they start so that they can be refused by name.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::error::{Error, Result};

/// Each pattern is matched at the first byte, with bytes read as Latin-1.
const SIGNATURES: [(&str, &str); 24] = [
    ("an ARFF file", r"(?i)\s*(%[^\n]*\n\s*)*@relation\s"),
    ("a Matrix Market file", "%%MatrixMarket"),
    ("JSON", r#"(\[\s*)?\{\s*"|\[\s*\["#),
    ("an HTML page", r"(?i)\s*<(!doctype html|html|table|meta)[\s>]"),
    ("XML", r"\s*<\?xml"),
    ("a PDF document", "%PDF-"),
    ("an Arrow or Feather file", r"ARROW1\x00|FEA1\x00|\xff\xff\xff\xff"),
    ("an Avro file", r"Obj\x01"),
    ("an ORC file", r"ORC[\x00-\x08\x0b-\x1f]|ORC\n[\x00-\x1f]"),
    ("an HDF5 file", r"\x89HDF"),
    ("a NetCDF file", r"CDF[\x01\x02\x05]"),
    ("a NumPy array", r"\x93NUMPY"),
    ("a Python pickle", r"\x80[\x02-\x05]"),
    ("a MATLAB file", r"MATLAB \d\.\d MAT-file"),
    ("an R data file (RDS or RData)", r"X\n\x00|RD[XA][23]\n"),
    ("a SAS file", r"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}"),
    ("an SPSS file", r"\$FL[23]"),
    ("a Stata file", r"<stata_dta>|[\x71-\x73][\x01\x02]\x01"),
    ("an SQLite database", "SQLite format 3"),
    ("a DuckDB database", r"(?s).{8}DUCK[\x00-\xff]\x00"),
    ("an xz archive", r"\xfd7zXZ"),
    ("a 7z or RAR archive", r"7z\xbc\xaf|Rar!\x1a"),
    ("a tar archive", r"(?s).{256}\x00ustar"),
    ("a workbook, a zip or a Parquet file inside an archive", r"PK\x03\x04|PAR1\x15"),
];

/// Refuses the start of a file that is no text table.
pub fn check(start: &[u8]) -> Result<()> {
    static PATTERNS: LazyLock<[Regex; SIGNATURES.len()]> = LazyLock::new(|| {
        SIGNATURES.map(|(_, start)| Regex::new(&format!("^(?:{start})")).expect("it is valid"))
    });
    let text = encoding_rs::mem::decode_latin1(start);
    if let Some(found) = PATTERNS.iter().position(|pattern| pattern.is_match(&text)) {
        return Err(Error::foreign(SIGNATURES[found].0));
    }
    // One byte in 28 of compressed data is such a control code. Text has at most a stray one.
    if 100 * start.iter().filter(|&&byte| matches!(byte, 0 | 2..=8 | 14)).count() > start.len() {
        return Err(Error::foreign("not a table in a known format"));
    }
    Ok(())
}
