//! New tables, read through an encoding.

use ridge_table::Encoding;

use crate::layouts::CLEAN;
use crate::support::*;

#[test]
fn columns_are_matched_by_name_and_echoed() {
    let new = predict("Rooms;note;city;size\n5;\"a;b\";Paris;60,5\n", &read(CLEAN)).unwrap();
    assert_eq!(new.x, [[60.5, 0.0, 1.0, 0.0, 5.0]]);
    assert_eq!(new.header, ["Rooms", "note", "city", "size"]);
    assert_eq!(new.cells, [["5", "a;b", "Paris", "60,5"]]);
    assert!(new.notices.concat().contains("1 row outside the training range"));
    says(predict("size,city,room\n1,a,2\n", &read(CLEAN)), &["\"rooms\"", "\"room\""]);
    says(predict("size,city,rooms\nbig,a,2\n", &read(CLEAN)), &["line 2", "big"]);
}

#[test]
fn gaps_and_unseen_levels_take_the_training_average() {
    let new = predict("size,city,rooms,y\n60,Oslo,,\n", &read(CLEAN)).unwrap();
    assert_eq!(new.x, [[60.0, 0.25, 0.25, 0.5, 3.0]]);
    assert_eq!(new.notices.len(), 2);
}

#[test]
fn types_come_from_the_model() {
    let codes = read_with(lone(&["020", "030", "A"]), &with(|o| o.categorical = strings(&["x"])));
    assert_eq!(predict("x\n20\n", &codes).unwrap().x, [[1.0, 0.0, 0.0]]);
    let flags = read(lone(&["True", "False"]));
    assert_eq!(predict("x\nTRUE\nfalse\n", &flags).unwrap().x, [[1.0], [0.0]]);
}

#[test]
fn a_percentage_is_not_taken_a_hundred_times_off() {
    let model = read(lone(&["10%", "30%"]));
    assert_eq!(predict("x\n0.2\n", &model).unwrap().x, [[0.2]]);
    says(predict("x\n20\n", &model), &["line 2", "%"]);
    says(predict("x\n20%\n", &read(lone(&["10", "30"]))), &["line 2", "%"]);
}

#[test]
fn an_encoding_round_trips_and_is_checked() {
    let model = read(CLEAN);
    let stored = serde_json::to_string(model.table.encoding()).unwrap();
    assert_eq!(&serde_json::from_str::<Encoding>(&stored).unwrap(), model.table.encoding());
    for (sound, damaged) in [("\"degree\":1", "\"degree\":0"), ("0.25,", ""), ("rooms", "size")] {
        assert!(serde_json::from_str::<Encoding>(&stored.replace(sound, damaged)).is_err());
    }
}

#[test]
fn a_row_of_empty_cells_is_a_row() {
    let model = read("x,z,y\n1,2,1\n3,6,2\n");
    let firsts =
        |text: &str| Vec::from_iter(predict(text, &model).unwrap().x.iter().map(|row| row[0]));
    assert_eq!(firsts("x,z\n,\n1,1\n,\n,\n\n3,9\n,\n"), [2.0, 1.0, 2.0, 2.0, 3.0, 2.0]);
    assert_eq!(firsts("x;z\r\n1;1\r\n\"\";\"\"\r\n3;9"), [1.0, 2.0, 3.0]);
    let run = ",\r\n".repeat(300_000);
    assert_eq!(firsts(&format!("x,z\r\n1,1\r\n{run}")), [1.0], "a sheet's unused rows");
    assert_eq!(firsts(&format!("x,z\r\n1,1\r\n{run}3,9\r\n")).len(), 300_002);
}
