//! How options name columns.

use crate::support::*;

const TABLE: &str = "Title\nn1,n2,n3,n*,Mass..g.,Y,n_y\n1,2,3,4,5,6,7\n2,3,5,7,9,1,0\n";

#[track_caller]
fn features(wanted: &[&str], dropped: &[&str]) -> Vec<String> {
    let options = with(|o| (o.features, o.drop) = (strings(wanted), strings(dropped)));
    read_with(TABLE, &options).names
}

#[test]
fn patterns_and_ranges() {
    assert_eq!(features(&["n?"], &[]), ["n1", "n2", "n3", "n*"]);
    assert_eq!(features(&["n*"], &[]), ["n*"]);
    assert_eq!(features(&["n3", "N1..n3"], &["n2"]), ["n3", "n1"]);
    assert_eq!(features(&["n*..Mass..g."], &[]), ["n*", "Mass..g."]);
    assert_eq!(features(&["Mass..g...n_y"], &[]), ["Mass..g.", "n_y"]);
    assert_eq!(features(&["n2"], &["*"]), ["n2"]);
    assert!(refused(TABLE, &with(|o| o.drop = strings(&["z*"])), &["--drop", "z*"]).is_usage());
    refused(TABLE, &with(|o| o.features = strings(&["n1..zz"])), &["no column \"zz\""]);
    refused(TABLE, &with(|o| o.features = strings(&["Y*"])), &["another role"]);
}

#[test]
fn every_list_takes_them() {
    let table = read_with(
        TABLE,
        &with(|o| {
            (o.targets, o.categorical, o.unpenalized) =
                (strings(&["*y"]), strings(&["n_*", "n2..n3"]), strings(&["n1..n2"]));
        }),
    );
    assert_eq!(table.table.encoding().targets(), ["n_y"]);
    assert_eq!((table.table.encoding().classes(), table.table.unpenalized()), (None, &[0, 1][..]));
    assert_eq!(table.names[..3], ["n1", "n2=3", "n3=5"]);
    let numbered = with(|o| o.features = strings(&["c2..c3"]));
    assert_eq!(read_with("1 1:1 2:2 3:3 4:4\n", &numbered).names, ["c2", "c3"]);
}

#[test]
fn letter_case_matters_only_where_it_tells_columns_apart() {
    assert_eq!(read(TABLE).table.encoding().targets(), ["Y"]);
    assert_eq!(read("Y,y\n1,2\n3,4\n").y, [2.0, 4.0]);
    assert!(refused("Ab,aB\n1,2\n3,4\n", &target("ab"), &["did you mean"]).is_usage());
}
