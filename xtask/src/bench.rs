//! `cargo xtask bench`.

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::venv::Venv;

pub fn run(sh: &Shell, options: &[&str]) -> Result<()> {
    sh.set_var("RIDGE_BENCH_MACHINE", machine(sh));
    if options.iter().any(|option| {
        ["--peers", "--workloads", "--sweep", "--cliffs", "--accuracy", "--answers"]
            .contains(option)
    }) {
        return against_peers(sh, options);
    }
    let (mut options, mut for_criterion) = (options.iter(), Vec::new());
    while let Some(&option) = options.next() {
        match option {
            "--full" => sh.set_var("RIDGE_BENCH_FULL", "1"),
            "--scale" => {
                sh.set_var("RIDGE_BENCH_SCALE", options.next().context("--scale needs a number")?)
            }
            _ => for_criterion.push(option),
        }
    }
    Ok(cmd!(sh, "cargo bench --package ridge-benches -- {for_criterion...}").run()?)
}

fn against_peers(sh: &Shell, options: &[&str]) -> Result<()> {
    let (target, peers) = (crate::target_dir(sh), sh.read_file("benches/peers/requirements.txt")?);
    let venv = Venv::with(sh, "bench", &["spark"], &peers)?;
    if !options.contains(&"--list") {
        // A wheel, since the tests' in-place build is not optimised.
        let wheel = venv.wheel(target.join("bench/wheel"))?;
        let install = "install --quiet --disable-pip-version-check --force-reinstall --no-deps";
        venv.module("pip").args(install.split(' ')).arg(wheel).run()?;
        sh.set_var("RIDGE_COMMAND", crate::release_command(sh)?);
    }
    sh.set_var("RIDGE_BENCH_DIR", target.join("bench"));
    let _directory = sh.push_dir("benches");
    // These would hold the peers' OpenBLAS to the kernels of an older CPU.
    let peers = venv.module("peers").env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
    Ok(peers.args(options).run()?)
}

/// The revision and the CPU, for the head of a table.
fn machine(sh: &Shell) -> String {
    let revision = cmd!(sh, "git describe --always --dirty").ignore_stderr().read();
    let cpu = sh.read_file("/proc/cpuinfo").ok().and_then(|info| {
        let line = info.lines().find(|line| line.starts_with("model name"))?;
        Some(line.split_once(':')?.1.trim().to_owned())
    });
    let revision = revision.unwrap_or("unknown".into());
    let cpu = cpu.unwrap_or(std::env::consts::ARCH.into());
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    format!("Revision {revision} on {cpu}, {threads} threads")
}
