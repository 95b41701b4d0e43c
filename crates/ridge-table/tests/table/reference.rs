//! Public files, against their published shapes and contents.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ridge_table::{Encoding, Purpose};
use serde_json::json;

use crate::support::*;

fn path(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("RIDGE_REFERENCE_DATA").expect("the folder is named")).join(name)
}

/// The cells of a file, read through an encoding that takes one of its columns as text.
fn cells(path: &Path, column: &str) -> Result<Applied, ridge_table::Error> {
    let column =
        json!({"type": "category", "name": column, "levels": ["a", "b"], "shares": [1, 0]});
    let encoding = json!({"targets": ["?"], "classes": [], "log_target": false, "degree": 1,
                          "na": [], "columns": [column]});
    apply(path, &serde_json::from_value::<Encoding>(encoding).unwrap(), Purpose::Predict)
}

#[test]
#[ignore = "needs RIDGE_REFERENCE_DATA"]
fn classic_tables_need_only_a_target() {
    for (name, y, rows, columns) in [
        ("AmesHousing.csv", "SalePrice", 2930, 81),
        ("Hitters.csv", "Salary", 263, 19),
        ("abalone_scale.svm", "y", 4177, 8),
        ("auto-mpg.data", "c1", 398, 8),
        ("cement.csv", "y", 13, 4),
        ("diabetes.data", "Y", 442, 10),
        ("gasoline.csv", "octane", 60, 401),
        ("longley.csv", "Employed", 16, 6),
        ("penguins.csv", "species", 344, 7),
        ("penguins_raw.csv", "Body Mass (g)", 342, 13),
        ("prostate.data", "lpsa", 97, 9),
        ("wdbc.data", "c2", 569, 31),
        ("winequality-red.csv", "quality", 1599, 11),
    ] {
        let path = path("classic").join(name);
        let table = Read::open(&path, &target(y)).unwrap();
        let shape = (table.x.len(), table.table.encoding().columns().count());
        assert_eq!(shape, (rows, columns), "{name}");
        assert_scores_alike(&path, &table);
    }
}

#[test]
#[ignore = "needs RIDGE_REFERENCE_DATA"]
fn csv_spectrum() {
    let files = std::fs::read_dir(path("csv")).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|file| file.extension().unwrap() == "csv").collect();
    assert!(!files.is_empty());
    for file in files {
        let expected = std::fs::read(file.with_extension("json")).unwrap();
        let expected: Vec<HashMap<String, String>> = serde_json::from_slice(&expected).unwrap();
        let found = cells(&file, expected[0].keys().min().unwrap()).unwrap();
        let named = |row| found.header.iter().cloned().zip(row).collect::<HashMap<_, _>>();
        let rows: Vec<_> = found.cells.iter().cloned().map(named).collect();
        assert_eq!(rows, expected, "{}", file.display());
    }
}

/// The row counts and first values are pyarrow's.
#[test]
#[ignore = "needs RIDGE_REFERENCE_DATA"]
fn parquet_testing() {
    let open = |name: &str, column| cells(&path(&format!("parquet/{name}.parquet")), column);
    for (name, column, rows, first) in [
        ("alltypes_dictionary", "timestamp_col", 2, "2009-01-01"),
        ("alltypes_plain", "id", 8, "4"),
        ("alltypes_plain.snappy", "id", 2, "6"),
        ("byte_array_decimal", "value", 24, "1"),
        ("byte_stream_split.zstd", "f64", 300, "-1.3065268517353166"),
        ("datapage_v2.snappy", "a", 5, "abc"),
        ("fixed_length_decimal", "value", 24, "1"),
        ("float16_nonzeros_and_nans", "x", 8, ""),
        ("hadoop_lz4_compressed", "v11", 4, "42"),
        ("int32_decimal", "value", 24, "1"),
        ("int32_with_null_pages", "int32_field", 1000, "-654807448"),
        ("int64_decimal", "value", 24, "1"),
        ("lz4_raw_compressed", "c1", 4, "abc"),
        ("plain-dict-uncompressed-checksum", "long_field", 1000, "0"),
        ("rle-dict-snappy-checksum", "long_field", 1000, "0"),
        ("rle_boolean_encoding", "datatype_boolean", 68, "true"),
        ("single_nan", "mycol", 1, ""),
    ] {
        let found = open(name, column).unwrap();
        let j = found.header.iter().position(|other| other == column).unwrap();
        assert_eq!((found.cells.len(), &*found.cells[0][j]), (rows, first), "{name}");
    }
    says(open("nulls.snappy", "b_struct"), &["\"b_struct\"", "nested"]);
    let twins = open("byte_stream_split_extended.gzip", "int32_plain").unwrap().cells;
    assert!(twins.len() == 200 && twins.concat().chunks(2).all(|pair| pair[0] == pair[1]));
    for name in ["delta_encoding_optional_column", "delta_encoding_required_column"] {
        let expected = cells(&path(&format!("parquet/{name}_expect.csv")), "c_birth_day").unwrap();
        let column = if name.contains("required") { "c_birth_day:" } else { "c_birth_day" };
        assert_eq!(open(name, column).unwrap().cells, expected.cells);
    }
}
