//! Parquet. `fixtures/make.py` writes the files.

use ridge_table::Purpose;

use crate::layouts::assert_is_clean;
use crate::support::*;

const PARQUET: &[u8] = include_bytes!("fixtures/houses.parquet");
/// One table, with Brotli and nanoseconds, and with no compression and microseconds.
const NANOS: &[u8] = include_bytes!("fixtures/types-ns.parquet");
const MICROS: &[u8] = include_bytes!("fixtures/types-us.parquet");

#[test]
fn a_pandas_frame() {
    refused(PARQUET, &target("y"), &["\"tags\"", "nested", "--drop"]);
    let table = read_with(PARQUET, &with(|o| o.drop = strings(&["tags"])));
    assert_is_clean(&table);
    table.noticed(&["dates", "\"sold\""]);
    table.noticed(&["row names"]);
    assert_scores_alike(file(PARQUET).path(), &table);
}

#[test]
fn each_type_is_read_as_it_was_meant() {
    for bytes in [NANOS, MICROS] {
        let table = read_with(bytes, &with(|o| o.format.na = strings(&["-999.9"])));
        for name in ["narrow", "half"] {
            assert_eq!(table.column(name)[..3], [1.5, 2.0, 2.5]);
        }
        assert_eq!(table.column("wait")[..3], [0.0, 90.0, 180.0]);
        assert_eq!(table.column("clock")[..3], [0.0, 3600.0, 7200.0]);
        assert_eq!(table.column("wide"), [-3.0, -2.0, -1.0, 0.0, 1.0, 2.0]);
        assert_eq!(table.column("amount")[..3], [1.5, 2.25, 7.0]);
        assert_eq!(table.column("version=3.1")[..3], [1.0, 0.0, 0.0]);
        assert_eq!(table.column("version=3.10")[..3], [0.0, 1.0, 0.0]);
        assert_eq!(table.column("shop=9")[..3], [0.0, 0.0, 1.0]);
        table.noticed(&["index", "\"row\"", "--drop"]);
        table.noticed(&["seconds", "\"wait\", \"clock\""]);
        for other in [NANOS, MICROS] {
            assert_scores_alike(file(other).path(), &table);
        }
    }
}

/// Release 0.1.0 fitted the stored counts.
#[test]
fn a_model_that_knows_no_unit_gets_durations_as_they_are_stored() {
    let model = read("wait,y\n0,1\n9e10,2\n");
    let new = apply(file(NANOS).path(), model.table.encoding(), Purpose::Predict).unwrap();
    assert_eq!(new.x[..3], [[0.0], [9e10], [18e10]]);
    assert!(new.notices[0].contains("durations"), "{:?}", new.notices);
}

#[test]
fn damage_is_an_error() {
    refused(&PARQUET[..PARQUET.len() / 2], &target("y"), &["Parquet", "cut off"]);
    let mut flipped = MICROS.to_vec();
    let value = flipped.windows(8).position(|bytes| bytes == 0.125_f64.to_le_bytes()).unwrap();
    flipped[value + 7] ^= 0x80;
    refused(flipped, &target("y"), &["checksum"]);
}

#[test]
fn a_moment_is_read_by_the_clock_of_its_zone() {
    let options = with(|o| o.categorical = strings(&["paris", "fixed"]));
    let table = read_with(include_bytes!("fixtures/zones.parquet"), &options);
    for name in ["paris=2021-07-01 14:00:00", "fixed=2021-07-01 08:30:00"] {
        assert_eq!(table.column(name), [0.0, 1.0]);
    }
}
