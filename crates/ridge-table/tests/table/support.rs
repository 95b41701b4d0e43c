//! Reads bytes as a file, and collects what comes out.

use std::path::Path;

use ridge_core::{Features, Rows};
use ridge_table::{Encoding, Error, Format, Inputs, Options, Purpose, Training};
use tempfile::NamedTempFile;

pub fn strings(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}

pub fn target(name: &str) -> Options {
    Options { targets: strings(&[name]), ..Options::default() }
}

/// The options for the target `y`, with a change.
pub fn with(change: impl FnOnce(&mut Options)) -> Options {
    let mut options = target("y");
    change(&mut options);
    options
}

pub fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn dense(x: &Features<'_>) -> Vec<Vec<f64>> {
    let row = |i| match x {
        Features::Dense(x) => (0..x.cols()).map(|j| x.get(i, j)).collect(),
        Features::Sparse(x) => x.entries(i).fold(vec![0.0; x.cols()], |mut row, (j, value)| {
            row[j] = value;
            row
        }),
    };
    (0..x.rows()).map(row).collect()
}

/// A training table, replayed once.
pub struct Read {
    pub table: Training,
    pub names: Vec<String>,
    pub x: Vec<Vec<f64>>,
    pub y: Vec<f64>,
    pub weights: Vec<f64>,
}

impl Read {
    pub fn open(path: &Path, options: &Options) -> Result<Self, Error> {
        let table = Training::read(path, options, &|_, _| ())?;
        let (mut x, mut y, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        let replayed = table.replay(&mut |batch| {
            x.extend(dense(batch.x()));
            y.extend(dense(&Features::Dense(batch.y())).concat());
            weights.extend((0..batch.y().rows()).map(|i| batch.weight(i)));
            Ok(())
        });
        replayed.unwrap();
        assert_eq!(x.len(), table.rows());
        Ok(Read { names: table.encoding().feature_names(), table, x, y, weights })
    }

    pub fn column(&self, name: &str) -> Vec<f64> {
        let j = self.names.iter().position(|other| other == name);
        let j = j.unwrap_or_else(|| panic!("no {name} in {:?}", self.names));
        self.x.iter().map(|row| row[j]).collect()
    }

    #[track_caller]
    pub fn noticed(&self, parts: &[&str]) {
        let notices = self.table.notices();
        let has_all = |notice: &&String| parts.iter().all(|part| notice.contains(part));
        assert_eq!(notices.iter().filter(has_all).count(), 1, "{parts:?} in {notices:?}");
    }
}

#[track_caller]
pub fn read_with(bytes: impl AsRef<[u8]>, options: &Options) -> Read {
    match Read::open(file(&bytes).path(), options) {
        Ok(read) => read,
        Err(error) => panic!("{error}\n{:.300}", String::from_utf8_lossy(bytes.as_ref())),
    }
}

#[track_caller]
pub fn read(bytes: impl AsRef<[u8]>) -> Read {
    read_with(bytes, &target("y"))
}

#[track_caller]
pub fn says<T>(outcome: Result<T, Error>, parts: &[&str]) -> Error {
    let Err(error) = outcome else { panic!("accepted, instead of {parts:?}") };
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "{parts:?} in {error}");
    error
}

#[track_caller]
pub fn refused(bytes: impl AsRef<[u8]>, options: &Options, parts: &[&str]) -> Error {
    says(Read::open(file(bytes).path(), options), parts)
}

/// A tab-separated table of these cells as `x`, and the row's number as `y`.
pub fn lone<T: AsRef<str>>(cells: &[T]) -> String {
    let rows = cells.iter().enumerate().map(|(i, cell)| format!("{}\t{i}\n", cell.as_ref()));
    rows.fold("x\ty\n".into(), |table, row| table + &row)
}

/// A table read through an encoding.
#[derive(Default)]
pub struct Applied {
    pub header: Vec<String>,
    pub x: Vec<Vec<f64>>,
    pub y: Vec<f64>,
    pub cells: Vec<Vec<String>>,
    pub notices: Vec<String>,
}

pub const SCORE: Purpose<'_> = Purpose::Score { weights: None };

pub fn apply(path: &Path, encoding: &Encoding, purpose: Purpose<'_>) -> Result<Applied, Error> {
    let mut inputs = Inputs::open(path, &Format::default(), encoding, purpose, &|_, _| ())?;
    let mut all = Applied { header: inputs.header().into(), ..Applied::default() };
    for batch in &mut inputs {
        let batch = batch?;
        all.x.extend(dense(&batch.x()));
        all.y.extend(batch.y().iter().flat_map(|&y| dense(&Features::Dense(y)).concat()));
        all.cells.extend((0..batch.rows()).map(|i| batch.cells(i).map(String::from).collect()));
    }
    Ok(Applied { notices: inputs.notices(), ..all })
}

pub fn predict(bytes: impl AsRef<[u8]>, model: &Read) -> Result<Applied, Error> {
    apply(file(bytes).path(), model.table.encoding(), Purpose::Predict)
}

/// Checks that scoring the training file gives the training rows, bit for bit.
#[track_caller]
pub fn assert_scores_alike(path: &Path, model: &Read) {
    let scored = apply(path, model.table.encoding(), SCORE).unwrap();
    assert!(scored.x == model.x && scored.y == model.y, "{}", path.display());
    assert!(!scored.notices.concat().contains("outside the training range"));
}
