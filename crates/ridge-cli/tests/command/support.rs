//! Running the command in a scratch folder that holds the sample data.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Folder(tempfile::tempdir().unwrap());
        fs::create_dir(folder.path("data")).unwrap();
        for file in fs::read_dir(root().join("data")).unwrap().flatten() {
            fs::copy(file.path(), folder.path("data").join(file.file_name())).unwrap();
        }
        folder.write("flats.csv", include_str!("../fixtures/flats.csv"));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ridge"));
        command.current_dir(self.0.path()).args(shlex::split(arguments).unwrap());
        command
    }

    /// Standard output and standard error of a run that must end with `status`.
    #[track_caller]
    pub fn run(&self, status: i32, arguments: &str) -> (String, String) {
        let Output { status: ended, stdout, stderr } = self.command(arguments).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(ended.code(), Some(status), "ridge {arguments}\n{stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> String {
        self.run(0, arguments).0
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{arguments} --json"))).unwrap()
    }

    #[track_caller]
    pub fn refuses(&self, status: i32, arguments: &str, naming: &str) {
        let (_, message) = self.run(status, arguments);
        assert!(message.contains(naming), "ridge {arguments}: no {naming:?} in\n{message}");
    }
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, relative: f64) {
    assert!((found - expected).abs() <= relative * expected.abs(), "{found} is not {expected}");
}

/// The records of CSV text, header included.
pub fn records(text: &str) -> Vec<Vec<String>> {
    let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
    reader.into_deserialize().map(Result::unwrap).collect()
}

/// The rows of CSV text in which every cell is a number.
pub fn numbers(text: &str) -> Vec<Vec<f64>> {
    let parsed = |row: &Vec<String>| row.iter().map(|cell| cell.parse().unwrap()).collect();
    records(text)[1..].iter().map(parsed).collect()
}
