//! `cargo xtask test`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::venv::{PACKAGE, Venv};

const REFERENCE_DATA: &str = "RIDGE_REFERENCE_DATA";

pub fn rust(sh: &Shell) -> Result<()> {
    let data = reference_data()?;
    let ignored = data.as_ref().map(|_| "--include-ignored");
    Ok(cmd!(sh, "cargo test --no-fail-fast -- {ignored...}").envs(data).run()?)
}

pub fn python(sh: &Shell) -> Result<()> {
    pytest(sh, &Venv::for_tests(sh)?)
}

pub fn oldest(sh: &Shell) -> Result<()> {
    pytest(sh, &Venv::oldest(sh)?)
}

fn pytest(sh: &Shell, venv: &Venv<'_>) -> Result<()> {
    let (data, _directory) = (reference_data()?, sh.push_dir(PACKAGE));
    venv.module("maturin").args(["develop", "--profile", "dev"]).run()?;
    Ok(venv.module("pytest").envs(data).run()?)
}

/// The variable with its path made absolute, as each package's tests run in their own folder.
fn reference_data() -> Result<Option<(&'static str, PathBuf)>> {
    let Some(path) = std::env::var_os(REFERENCE_DATA) else {
        return Ok(None);
    };
    let absolute = std::fs::canonicalize(&path)
        .with_context(|| format!("{REFERENCE_DATA} names {}", path.display()))?;
    Ok(Some((REFERENCE_DATA, absolute)))
}
