//! Python environments under target/.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::{Cmd, Shell, cmd};

pub const PACKAGE: &str = "crates/ridge-python";

/// Prints what the package needs to build and run, and the extras in its arguments.
const LIST_REQUIREMENTS: &str = "
import sys, tomllib
with open('pyproject.toml', 'rb') as file:
    toml = tomllib.load(file)
extras = [r for extra in sys.argv[1:] for r in toml['project']['optional-dependencies'][extra]]
print(*toml['build-system']['requires'], *toml['project']['dependencies'], *extras, sep='\\n')
";

pub struct Venv<'a> {
    sh: &'a Shell,
    root: PathBuf,
}

impl<'a> Venv<'a> {
    /// The environment of the tests and the linters.
    pub fn for_tests(sh: &'a Shell) -> Result<Self> {
        Self::with(sh, "test", &["test"], "")
    }

    /// An environment for the tests, with each of the package's requirements at its lower bound.
    pub fn oldest(sh: &'a Shell) -> Result<Self> {
        // A polars of the same age, as older scikit-learn cannot read the names of a new one.
        let tools = "mpmath\npolars==1.30.0\npytest\npyspark[connect]";
        Self::create(sh, "oldest", &["dask", "spark"], |own| {
            format!("{}\n{tools}", own.replace(">=", "=="))
        })
    }

    /// An environment with the package's `extras` and `more` requirements, but not the package.
    pub fn with(sh: &'a Shell, name: &str, extras: &[&str], more: &str) -> Result<Self> {
        Self::create(sh, name, extras, |own| format!("{own}\n{more}"))
    }

    /// `complete` turns the package's requirements into all. pip runs only when those have changed.
    fn create(
        sh: &'a Shell,
        name: &str,
        extras: &[&str],
        complete: impl Fn(&str) -> String,
    ) -> Result<Self> {
        let venv = Venv { sh, root: crate::target_dir(sh).join("venv").join(name) };
        let (root, _directory) = (&venv.root, sh.push_dir(PACKAGE));
        if !venv.interpreter().exists() {
            let python = sh.var_os("PYTHON").unwrap_or("python3".into());
            let created = cmd!(sh, "{python} -m venv {root}").run();
            created.context("this needs Python 3.11 or later; set PYTHON to choose one")?;
        }
        let wanted = venv.python().args(["-c", LIST_REQUIREMENTS]).args(extras).read()?;
        let wanted = complete(&wanted);
        let (pending, installed) = (root.join("wanted.txt"), root.join("installed.txt"));
        if sh.read_file(&installed).ok().as_ref() != Some(&wanted) {
            sh.write_file(&pending, wanted)?;
            let install = ["install", "--quiet", "--disable-pip-version-check", "-r"];
            venv.module("pip").args(install).arg(&pending).run()?;
            std::fs::rename(pending, installed)?;
        }
        Ok(venv)
    }

    /// `python -m name`, with the environment active.
    pub fn module(&self, name: &str) -> Cmd<'a> {
        self.python().args(["-m", name])
    }

    /// Builds the package's wheel for release, alone in `folder`, and returns its path.
    pub fn wheel(&self, folder: PathBuf) -> Result<PathBuf> {
        let _directory = self.sh.push_dir(PACKAGE);
        self.sh.remove_path(&folder)?;
        self.module("maturin").args(["build", "--release", "--out"]).arg(&folder).run()?;
        self.sh.read_dir(folder)?.pop().context("maturin built no wheel")
    }

    fn python(&self) -> Cmd<'a> {
        let inherited = self.sh.var_os("PATH").unwrap_or_default();
        let folders = [self.programs()].into_iter().chain(std::env::split_paths(&inherited));
        let path = std::env::join_paths(folders).unwrap_or(inherited.clone());
        self.sh.cmd(self.interpreter()).env("VIRTUAL_ENV", &self.root).env("PATH", path)
    }

    fn programs(&self) -> PathBuf {
        self.root.join(if cfg!(windows) { "Scripts" } else { "bin" })
    }

    fn interpreter(&self) -> PathBuf {
        self.programs().join("python").with_extension(std::env::consts::EXE_EXTENSION)
    }
}
