//! The project's own commands, one module each. `cargo xtask` lists them.

mod bench;
mod dist;
mod lint;
mod test;
mod venv;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use xshell::Shell;

const HELP: &str = "\
cargo xtask test [rust|python]  the tests; set RIDGE_REFERENCE_DATA to add the reference tests
cargo xtask test oldest         the Python tests, on the oldest libraries that pyproject.toml allows
cargo xtask lint                rustfmt, clippy, rustdoc, each backend alone, ruff and mypy
cargo xtask dist                the command, the Rust source and the wheel, in target/dist
cargo xtask bench [FILTER]      backends and solvers against each other
    --full                      more shapes, and longer measurements
    --scale S                   S times as many rows
cargo xtask bench --peers [FILTER]  the speed targets, side by side with other tools
cargo xtask bench --cliffs [FILTER]     look for a smaller problem that takes longer than a larger one
cargo xtask bench --workloads [FILTER]  the same for text, ids, genotypes and other real jobs
cargo xtask bench --accuracy [FILTER]   held-out error on public tables, beside gradient boosting
cargo xtask bench --answers [FILTER]    log-loss beside logistic regression, and the coverage of intervals
cargo xtask bench --sweep [FILTER]  many shapes and kinds of work, beside scikit-learn
    --ridge-only                times only ridge, beside the peers' last recorded times
    --scale S                   S times as many rows
    --list                      the names that FILTER, a regular expression, chooses from";

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let sh = Shell::new()?;
    sh.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("no workspace")?);
    match args[..] {
        ["test"] => test::rust(&sh).and_then(|()| test::python(&sh)),
        ["test", "rust"] => test::rust(&sh),
        ["test", "python"] => test::python(&sh),
        ["test", "oldest"] => test::oldest(&sh),
        ["lint"] => lint::run(&sh),
        ["dist"] => dist::run(&sh),
        [] | [.., "help" | "--help" | "-h"] => {
            println!("{HELP}");
            Ok(())
        }
        ["bench", ref options @ ..] => bench::run(&sh, options),
        _ => bail!("no task is called `{}`\n\n{HELP}", args.join(" ")),
    }
}

/// Where cargo builds.
fn target_dir(sh: &Shell) -> PathBuf {
    sh.current_dir().join(sh.var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// Builds the command for release, and returns its path.
fn release_command(sh: &Shell) -> Result<PathBuf> {
    xshell::cmd!(sh, "cargo build --release --package ridge-cli").run()?;
    Ok(target_dir(sh).join(format!("release/ridge{}", std::env::consts::EXE_SUFFIX)))
}
