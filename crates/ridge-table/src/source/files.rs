//! The files of a table: those that are named, and those in a folder of parts.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use walkdir::{DirEntry, WalkDir};

use crate::error::{Error, Result};

/// Their folders keep the files of deleted rows, and only their logs tell which those are.
const VERSIONED: [(&str, &str); 2] = [("_delta_log", "Delta Lake"), (".hoodie", "Hudi")];

pub struct File {
    pub path: PathBuf,
    /// The columns that the folders above it give all its rows, as `year=2024` does.
    pub constants: Vec<(String, String)>,
}

/// The files in the order given, and those of a folder by name, with `part-2` before `part-10`.
pub fn list(paths: &[PathBuf], notices: &mut Vec<String>) -> Result<Vec<File>> {
    let mut files = Vec::new();
    for path in paths {
        if path != "-" && path.is_dir() {
            files.extend(parts(path).map_err(|error| error.in_file(path))?);
        } else {
            files.push(File { path: path.clone(), constants: Vec::new() });
        }
    }
    let folders = paths.iter().filter_map(|path| constant(path.parent()?.file_name()?));
    if let [(name, _), _, ..] = &Vec::from_iter(BTreeSet::from_iter(folders))[..] {
        notices.push(format!("left out {name:?}, which only the files' folders hold; to read it, give the folder above them"));
    }
    Ok(files)
}

fn parts(folder: &Path) -> Result<Vec<File>> {
    if let Some((_, name)) = VERSIONED.iter().find(|(log, _)| folder.join(log).exists()) {
        return Err(Error::foreign(&format!("a {name} table")));
    }
    let by_name = |a: &DirEntry, b: &DirEntry| alphanumeric_sort::compare_path(a.path(), b.path());
    let entries = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by(by_name);
    let mut files = Vec::new();
    for entry in entries.into_iter().filter_entry(|entry| !is_bookkeeping(entry.file_name())) {
        let entry = entry.map_err(std::io::Error::from)?;
        // Spark writes an empty file for an empty partition.
        if entry.file_type().is_file() && entry.path().metadata()?.len() > 0 {
            let folders = entry.path().iter().rev().take(entry.depth()).skip(1);
            let mut constants: Vec<_> = folders.filter_map(constant).collect();
            constants.reverse();
            files.push(File { path: entry.into_path(), constants });
        }
    }
    if files.is_empty() { Err(Error::Table("is a folder with no files".into())) } else { Ok(files) }
}

/// Such as `_SUCCESS`, `_metadata` and `.part-0.crc`.
fn is_bookkeeping(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    name.starts_with('.') || (name.starts_with('_') && !name.contains('='))
}

fn constant(folder: &OsStr) -> Option<(String, String)> {
    let (name, value) = folder.to_str()?.split_once('=')?;
    let value = if value == "__HIVE_DEFAULT_PARTITION__" { "" } else { value };
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decoded(name), decoded(value)))
}
