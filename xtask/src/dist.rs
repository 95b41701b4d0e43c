//! `cargo xtask dist`.

use std::env::consts::{ARCH, OS};
use std::path::Path;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::venv::Venv;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn run(sh: &Shell) -> Result<()> {
    let dist = crate::target_dir(sh).join("dist");
    try_wheel(sh, &Venv::with(sh, "dist", &[], "")?.wheel(dist.clone())?)?;

    let (command, name) = (crate::release_command(sh)?, format!("ridge-{VERSION}-{ARCH}-{OS}"));
    let folder = sh.create_dir(dist.join(&name))?;
    sh.copy_file(command, &folder)?;
    for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT", "crates/ridge-cli/LICENSE-DejaVu"] {
        sh.copy_file(file, &folder)?;
    }
    cmd!(sh, "tar -czf {dist}/{name}.tar.gz -C {dist} {name}").run()?;
    sh.remove_path(folder)?;

    // The whole workspace, not .crate files: those would look for `ridge-core` on crates.io,
    // where that name is someone else's.
    let source = format!("ridge-{VERSION}");
    cmd!(sh, "git archive --prefix {source}/ --output {dist}/{source}-source.tar.gz HEAD")
        .run()
        .context("the source package is made from the last git commit")?;

    sh.read_dir(dist)?.iter().for_each(|file| println!("{}", file.display()));
    Ok(())
}

/// Installs the wheel, building nothing, and fits with it: on each supported Python that is at hand.
fn try_wheel(sh: &Shell, wheel: &Path) -> Result<()> {
    let fit =
        "import ridge_rs; assert ridge_rs.RidgeCV().fit([[0], [1], [2]], [0, 2, 4]).coef_ > 1";
    for python in ["python3.11", "python3.12", "python3.13", "python3.14"] {
        let folder = sh.create_temp_dir()?;
        let (root, own) = (folder.path(), folder.path().join("bin/python"));
        if cmd!(sh, "{python} -m venv {root}").ignore_stderr().run().is_err() {
            println!("there is no {python} to try the wheel on");
            continue;
        }
        cmd!(sh, "{own} -m pip install --quiet --only-binary :all: {wheel}").run()?;
        cmd!(sh, "{own} -c {fit}").run()?;
    }
    Ok(())
}
