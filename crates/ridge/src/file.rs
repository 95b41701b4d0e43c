//! Saving and loading, as JSON whose numbers come back bit for bit.

use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

fn in_file(path: &Path, cause: io::Error) -> Error {
    io::Error::new(cause.kind(), format!("{}: {cause}", path.display())).into()
}

/// Writes a model of any kind, a path or an accumulator. An old file is replaced only once the new
/// one is whole.
pub fn save(path: impl AsRef<Path>, value: &impl Serialize) -> Result<()> {
    let write = || {
        let mut file = atomic_write_file::AtomicWriteFile::open(&path)?;
        file.write_all(&serde_json::to_vec(value)?)?;
        file.commit()
    };
    write().map_err(|cause| in_file(path.as_ref(), cause))
}

/// Reads what [`save`] wrote. The command's model files are read by `ridge_model::ModelFile`.
pub fn load<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<T> {
    let read = || Ok(serde_json::from_slice(&std::fs::read(&path)?)?);
    read().map_err(|cause| in_file(path.as_ref(), cause))
}
