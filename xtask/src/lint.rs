//! `cargo xtask lint`.

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::venv::{PACKAGE, Venv};

/// Runs every check, also after one has failed, so that one run shows all there is to fix.
pub fn run(sh: &Shell) -> Result<()> {
    let venv = Venv::for_tests(sh)?;
    let mut failures = Vec::new();
    let mut check = |command: Cmd<'_>| failures.extend(command.run().err().map(|e| e.to_string()));

    check(cmd!(sh, "cargo fmt --all --check"));
    // The packages outside the workspace share its target folder, and so most of their build.
    let target = crate::target_dir(sh);
    for manifest in ["benches/rust-peers/Cargo.toml", "fuzz/Cargo.toml"] {
        check(cmd!(sh, "cargo fmt --check --manifest-path {manifest}"));
        let package = ["--manifest-path", manifest, "--all-targets"];
        check(cmd!(sh, "cargo clippy {package...} --target-dir {target} -- -D warnings"));
    }
    let everything = ["--locked", "--workspace", "--all-features"];
    check(cmd!(sh, "cargo clippy {everything...} --all-targets --keep-going -- -D warnings"));
    check(cmd!(sh, "cargo doc {everything...} --no-deps").env("RUSTDOCFLAGS", "-D warnings"));
    for backend in ["faer", "nalgebra", "ndarray"] {
        let alone = ["--no-default-features", "--features", backend];
        check(cmd!(sh, "cargo clippy --package ridge {alone...} -- -D warnings"));
    }
    check(venv.module("ruff").arg("check"));
    check(venv.module("ruff").args(["format", "--check"]));
    check(venv.module("mypy").args(["--strict", "--ignore-missing-imports", "benches/peers"]));
    let _directory = sh.push_dir(PACKAGE);
    check(venv.module("mypy"));

    ensure!(failures.is_empty(), "these checks failed:\n{}", failures.join("\n"));
    Ok(())
}
