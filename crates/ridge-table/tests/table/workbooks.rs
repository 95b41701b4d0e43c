//! xlsx, xls and ods. `fixtures/make.py` writes the files.

use crate::layouts::assert_is_clean;
use crate::support::*;

const WORKBOOK: &[u8] = include_bytes!("fixtures/houses.xlsx");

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
fn a_merged_cell_belongs_to_each_of_its_rows() {
    for book in [
        &include_bytes!("fixtures/merged.xlsx")[..],
        include_bytes!("fixtures/merged.ods"),
        include_bytes!("fixtures/merged.xls"),
    ] {
        let table = read(book);
        assert_eq!(table.names, ["region=w", "unit=a", "unit=b", "unit=c", "x"]);
        assert_eq!(table.column("region=w"), [0.0, 0.0, 0.0, 1.0, 1.0, 1.0]);
        assert_eq!(table.y, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
        assert_scores_alike(file(book).path(), &table);
        refused(&book[..book.len() / 2], &target("y"), &["workbook"]);
    }
}

#[test]
fn formulas_that_were_never_calculated_are_refused() {
    let placeholders = include_bytes!("fixtures/formulas.xlsx");
    for book in [&placeholders[..], include_bytes!("fixtures/formulas-empty.xlsx")] {
        refused(book, &target("y"), &["\"twice\"", "formula", "line 4", "--drop"]);
        assert_eq!(read_with(book, &with(|o| o.drop = strings(&["twice"]))).names, ["x"]);
    }
    let calculated = read_with(placeholders, &with(|o| o.format.sheet = Some("2".into())));
    assert_eq!(calculated.column("twice"), [0.0, 2.0, 4.0]);
}

#[test]
fn a_tall_header_and_uncalculated_totals_are_not_data() {
    let table = read(include_bytes!("fixtures/framed.xlsx"));
    assert_eq!(table.names, ["x", "mass"]);
    assert_eq!(table.y, [-3.0, -4.0, -5.0, -7.0, -8.0, -9.0]);
}
