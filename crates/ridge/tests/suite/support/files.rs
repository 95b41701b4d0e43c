//! Tables from the project's data folder and from the published reference data.

use std::path::{Path, PathBuf};

use ridge::Mat;

use super::Case;

pub fn project_file(name: &str) -> String {
    read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../data").join(name))
}

pub fn reference_file(name: &str) -> String {
    let folder = std::env::var_os("RIDGE_REFERENCE_DATA").expect("RIDGE_REFERENCE_DATA is set");
    read(Path::new(&folder).join(name))
}

fn read(path: PathBuf) -> String {
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

pub fn matrix(rows: &[Vec<f64>]) -> Mat {
    Mat::from_vec(rows.len(), rows[0].len(), rows.concat()).unwrap()
}

/// The numbers under the header of a plain CSV.
pub fn numbers(csv: &str) -> Mat {
    let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
    matrix(&csv.lines().skip(1).map(row).collect::<Vec<_>>())
}

pub fn table_case(name: &str, table: &Mat, features: &[usize], target: usize) -> Case {
    let pick = |columns: &[usize]| {
        Mat::from_fn(table.rows(), columns.len(), |i, j| table[(i, columns[j])])
    };
    Case::new(name, pick(features), pick(&[target]))
}
