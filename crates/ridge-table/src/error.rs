//! The one error type. Users' text is always quoted with `{:?}`, which escapes control codes.

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub(crate) use ridge_core::counted;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a table was refused. Lines count from 1; in Parquet a line is a row.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields hold")]
pub enum Error {
    /// Any other error, with the file that it arose in.
    #[error("{file}: {cause}")]
    InFile { file: String, cause: Box<Error> },

    /// The system could not read the file, or write a temporary one.
    #[error(transparent)]
    Io(#[from] std::io::Error),

    /// The file as a whole cannot be used.
    #[error("{0}")]
    Table(String),

    /// A column cannot be used.
    #[error("column {column:?} {problem}")]
    Column { column: String, problem: String },

    /// A row cannot be used.
    #[error("line {line} {problem}")]
    Row { line: u64, problem: String },

    /// A cell cannot be used.
    #[error("line {line}, column {column:?}: {value:?} {problem}")]
    Cell { line: u64, column: String, value: String, problem: String },

    /// The options contradict each other, or name something that the file lacks.
    #[error("{0}")]
    Usage(String),

    /// A stored encoding contradicts itself.
    #[error("the encoding is damaged: {0}")]
    Encoding(&'static str),
}

impl Error {
    /// Whether the options are at fault (exit status 2) and not the data (exit status 1).
    pub fn is_usage(&self) -> bool {
        matches!(self.bare(), Error::Usage(_))
    }

    /// The error without its file.
    pub(crate) fn bare(&self) -> &Error {
        if let Error::InFile { cause, .. } = self { cause } else { self }
    }

    pub(crate) fn in_file(self, path: &Path) -> Self {
        self.in_files(&[path.into()])
    }

    /// Names the files, unless the error is known to lie in one of them.
    pub(crate) fn in_files(self, paths: &[PathBuf]) -> Self {
        let file = match paths {
            _ if matches!(self, Error::InFile { .. }) => return self,
            [] => return self,
            [path] if path == "-" => "standard input".into(),
            [path] => path.display().to_string(),
            [first, more @ ..] => format!("{} and {} more", first.display(), more.len()),
        };
        Error::InFile { file, cause: Box::new(self) }
    }

    /// How a file was opened may be why an option does not fit it: another sheet, or no header.
    pub(crate) fn given(self, notices: &[String]) -> Self {
        match self {
            Error::Usage(problem) => {
                Error::Usage(notices.iter().fold(problem, |all, n| all + "; " + n))
            }
            other => other,
        }
    }

    pub(crate) fn foreign(format: &str) -> Self {
        Error::Table(format!(
            "is {format}; unpack or save it as CSV, Parquet, xlsx or svmlight, which can be read"
        ))
    }

    pub(crate) fn damaged(format: &str, cause: impl Display) -> Self {
        Error::Table(format!("cannot be read as {format}: {}", cause.to_string().escape_debug()))
    }

    pub(crate) fn column(column: &str, problem: impl Into<String>) -> Self {
        Error::Column { column: column.into(), problem: problem.into() }
    }

    pub(crate) fn row(line: u64, problem: impl Into<String>) -> Self {
        Error::Row { line, problem: problem.into() }
    }

    pub(crate) fn cell(line: u64, column: &str, value: &str, problem: impl Into<String>) -> Self {
        let value = shortened(value);
        Error::Cell { line, column: column.into(), value, problem: problem.into() }
    }
}

/// The error for a temporary file that cannot be written.
pub(crate) fn no_room(cause: std::io::Error) -> Error {
    Error::Table(format!(
        "needs a temporary file in {}, which failed: {cause}; make room, or set TMPDIR",
        std::env::temp_dir().display()
    ))
}

/// The first few names, quoted, for a message.
pub(crate) fn listed(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 6;
    let quoted = |name: &str| format!("{:?}", shortened(name));
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| quoted(name.as_ref())).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A notice about some columns, unless there are none.
pub(crate) fn about(what: &str, names: &[impl AsRef<str>], remedy: &str) -> Option<String> {
    (!names.is_empty()).then(|| format!("{what}: {}{remedy}", listed(names)))
}

fn shortened(text: &str) -> String {
    text.char_indices().nth(60).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// The name most like `wanted`, or else the choice.
pub(crate) fn suggestion(wanted: &str, names: &[String]) -> String {
    let wanted = shortened(wanted).to_lowercase();
    let likeness = |name: &String| strsim::jaro_winkler(&wanted, &shortened(name).to_lowercase());
    let nearest = names.iter().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match nearest.filter(|name| likeness(name) > 0.7) {
        Some(name) => format!("did you mean {name:?}?"),
        None => format!("the file has {}", listed(names)),
    }
}
