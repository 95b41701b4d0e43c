//! The sparse text format.

use ridge_table::Missing;

use crate::support::*;

#[test]
fn labels_and_entries() {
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

#[test]
fn a_missing_code_among_the_features() {
    let text = "1 1:-999 2:1\n2 1:6\n3 2:5\n";
    let under = |missing| with(|o| (o.format.na, o.missing) = (strings(&["-999"]), missing));
    let filled = read_with(text, &under(Missing::Mean));
    assert_eq!(filled.column("c1"), [3.0, 6.0, 0.0]);
    filled.noticed(&["mean", "\"c1\""]);
    assert_scores_alike(file(text).path(), &filled);
    assert_eq!(read_with(text, &under(Missing::Drop)).y, [2.0, 3.0]);
    refused(text, &under(Missing::Error), &["line 1", "\"c1\"", "missing"]);
}

#[test]
fn indices_that_count_from_another_base_are_refused() {
    let [zero, one] = ["1 0:1 1:2\n2 1:3 2:4\n", "1 1:1 2:2\n2 2:3 3:4\n"];
    says(predict(one, &read(zero)), &["1 to 3", "0 to 2", "count from 0"]);
    says(predict(zero, &read(one)), &["count from 1"]);
    let further = predict("1 1:1 9:2\n2 2:2\n", &read(one)).unwrap();
    assert_eq!(further.notices, ["1 row with an index that the model lacks, which has no effect"]);
}

#[test]
fn a_file_is_sparse_when_most_cells_are_zero() {
    assert!(read("1 1:1\n2 2:1\n3 3:1 1:0\n").table.is_sparse());
    assert!(!read("1 1:1 2:5\n2 2:1\n").table.is_sparse());
}
