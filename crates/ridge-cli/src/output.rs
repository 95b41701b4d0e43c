//! Where results go: standard output, or files that appear whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;
use same_file::Handle;
use serde::Serialize;

use crate::failure::Usage;

/// What an output holds.
#[derive(Clone, Copy)]
pub enum Kind {
    Table,
    Json,
    Html,
    Picture,
}

/// Endings that promise a format. Any other, such as `txt` or `model`, promises none.
const ENDINGS: &str = "csv tsv json html htm svg png parquet pq xlsx xls ods arrow feather orc avro \
                       gz bz2 zst xz zip jsonl xml pdf docx pkl pickle joblib onnx npy npz h5 rds";

impl Kind {
    /// Its name, and the endings that suit it.
    fn described(self) -> (&'static str, [&'static str; 2]) {
        match self {
            Kind::Table => ("CSV", ["csv", "tsv"]),
            Kind::Json => ("JSON", ["json"; 2]),
            Kind::Html => ("HTML", ["html", "htm"]),
            Kind::Picture => ("a picture", ["svg", "png"]),
        }
    }
}

/// The ending of a file's name, in lower case.
pub fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// An option, the file that it names, and what goes there.
pub type Output<'a> = (&'static str, &'a Option<PathBuf>, Kind);

/// Refuses, before any work is done, outputs that would overwrite an input or each other, that
/// have no folder to go in, or whose name promises another format.
pub fn check<'a>(
    inputs: impl IntoIterator<Item = &'a PathBuf> + Clone,
    outputs: &[Output<'_>],
) -> Result<()> {
    let mut taken = Vec::new();
    for (option, path, kind) in outputs {
        let Some(path) = path else { continue };
        let refuse = |problem: &str| Usage(format!("{option} {}: {problem}", path.display()));
        let is_folder = path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        ensure!(!is_folder, refuse("this is a folder; name a file"));
        let overwrites =
            path.is_file() && inputs.clone().into_iter().any(|input| is_same(input, path));
        ensure!(!overwrites, refuse("this would overwrite an input; choose another name"));
        let place = resolve(path).map_err(|_| refuse("its folder does not exist; create it"))?;
        ensure!(!taken.contains(&place), refuse("another output goes there; choose another name"));
        let holds =
            |input: &PathBuf| input.canonicalize().is_ok_and(|folder| place.starts_with(folder));
        let is_inside = inputs.clone().into_iter().filter(|input| input.is_dir()).any(holds);
        ensure!(!is_inside, refuse("every file of that folder is read as data; choose another"));
        let ((format, suitable), ending) = (kind.described(), ending(path));
        let misleads =
            ENDINGS.split(' ').any(|known| known == ending) && !suitable.contains(&&*ending);
        ensure!(
            !misleads,
            refuse(&format!("this is written as {format}; end the name in .{}", suitable[0]))
        );
        taken.push(place);
    }
    Ok(())
}

fn is_same(input: &Path, output: &Path) -> bool {
    let input = match input {
        _ if input == "-" => Handle::stdin(),
        // Opening a named pipe just to look would end it for its writer.
        _ if !input.is_file() => return false,
        _ => Handle::from_path(input),
    };
    matches!((input, Handle::from_path(output)), (Ok(input), Ok(output)) if input == output)
}

/// The file that a path leads to, whether or not it exists yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|missing| {
        let path = std::path::absolute(path)?;
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(missing)?;
        Ok(folder.canonicalize()?.join(name))
    })
}

/// Whether a result goes to standard output: it has no path, or `-`.
pub fn is_stdout(path: Option<&Path>) -> bool {
    path.is_none_or(|path| path == "-")
}

/// Lets `fill` write a result. A file replaces the old one only once it is complete.
pub fn write(path: Option<&Path>, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    fn buffered(sink: impl Write, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let mut sink = BufWriter::with_capacity(1 << 16, sink);
        fill(&mut sink)?;
        Ok(sink.flush()?)
    }
    let Some(path) = path.filter(|_| !is_stdout(path)) else {
        return buffered(io::stdout().lock(), fill);
    };
    let attempt = || {
        if path.exists() && !path.is_file() {
            // A device or a pipe is written to, never replaced.
            return buffered(File::options().write(true).open(path)?, fill);
        }
        let mut file = AtomicWriteFile::open(resolve(path)?)?;
        buffered(&mut file, fill)?;
        Ok(file.commit()?)
    };
    match attempt() {
        Err(error) if error.is::<io::Error>() => {
            Err(error).with_context(|| format!("cannot write {}", path.display()))
        }
        outcome => outcome,
    }
}

pub fn bytes(path: Option<&Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
    write(path, |sink| Ok(sink.write_all(bytes.as_ref())?))
}

pub fn json(path: Option<&Path>, value: &impl Serialize) -> Result<()> {
    write(path, |sink| {
        serde_json::to_writer_pretty(&mut *sink, value).map_err(io::Error::from)?;
        Ok(writeln!(sink)?)
    })
}
