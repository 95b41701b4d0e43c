//! Running a job without the GIL, on threads that exist after a fork, until Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use ridge::Ridge;
use ridge::progress::Progress;

/// Below this many flops a job is done before another thread could wake.
const SMALL: f64 = 3e6;
/// Below this many, nobody has time to press Ctrl-C.
const BRIEF: f64 = 2e8;
const SIGNAL_PERIOD: Duration = Duration::from_millis(50);

/// This process's pool. A forked child has its parent's pool but none of its threads, so it makes
/// its own. The GIL keeps a fork from happening while the lock is held.
fn pool(_: Python<'_>) -> PyResult<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let (mut slot, process) = (POOL.lock().expect("no panic holds the lock"), std::process::id());
    if let Some((_, pool)) = slot.filter(|(owner, _)| *owner == process) {
        return Ok(pool);
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let builder = ThreadPoolBuilder::new().num_threads(cores).thread_name(|i| format!("ridge-{i}"));
    let pool = builder.build().map_err(|cause| PyRuntimeError::new_err(cause.to_string()))?;
    Ok(slot.insert((process, Box::leak(Box::new(pool)))).1)
}

/// The cap that `n_jobs` stands for. joblib, Dask and Spark set `OMP_NUM_THREADS` in their
/// workers, so that libraries do not crowd each other.
fn limit(py: Python<'_>, jobs: Option<isize>) -> PyResult<usize> {
    let from = |name| std::env::var(name).ok()?.parse().ok().filter(|&count| count > 0);
    Ok(match jobs {
        None => from("RAYON_NUM_THREADS").or_else(|| from("OMP_NUM_THREADS")).unwrap_or(usize::MAX),
        Some(-1) => usize::MAX,
        Some(count @ 1..) => count as usize,
        Some(spare) => pool(py)?.current_num_threads().saturating_add_signed(spare + 1).max(1),
    })
}

/// Runs `job`, of about `work` flops, giving it `ridge` with its threads and interrupt set.
pub fn run<T: Send>(
    py: Python<'_>,
    ridge: &Ridge,
    jobs: Option<isize>,
    work: f64,
    job: impl FnOnce(Ridge) -> T + Send,
) -> PyResult<T> {
    let threads = if work < SMALL { 1 } else { limit(py, jobs)? };
    let ridge = ridge.clone().threads(threads);
    if threads == 1 && work < BRIEF {
        return Ok(py.detach(|| job(ridge)));
    }
    // One-thread jobs stay out of the pool: there may be more of them than it has threads.
    let pool = (threads > 1).then(|| pool(py)).transpose()?;
    let (stop, progress) = (Arc::new(AtomicBool::new(false)), Arc::new(Progress::default()));
    let ridge = ridge.progress(progress.clone());
    let (ridge, (sender, receiver)) = (ridge.interrupt(stop.clone()), channel());
    let task = move || drop(sender.send(job(ridge)));
    py.detach(move || match pool {
        Some(pool) => pool.in_place_scope(|scope| {
            scope.spawn(|_| task());
            wait(&receiver, &stop, &progress)
        }),
        None => std::thread::scope(|scope| {
            scope.spawn(task);
            wait(&receiver, &stop, &progress)
        }),
    })
}

/// As [`run`], for a job that reads a table. A reading takes all the threads of the pool that it is
/// in, so it gets a pool of its own.
pub fn run_reading<T: Send>(
    py: Python<'_>,
    jobs: Option<isize>,
    job: impl FnOnce(Ridge) -> T + Send,
) -> PyResult<T> {
    let threads = limit(py, jobs)?.min(pool(py)?.current_num_threads());
    let own = ThreadPoolBuilder::new().num_threads(threads).build();
    let own = own.map_err(|cause| PyRuntimeError::new_err(cause.to_string()))?;
    run(py, &Ridge::auto(), Some(1), BRIEF, |ridge| own.install(|| job(ridge.threads(threads))))
}

/// Waits for the result, and meanwhile lets Python's signal handlers and any display of progress run.
fn wait<T>(receiver: &Receiver<T>, stop: &AtomicBool, progress: &Progress) -> PyResult<T> {
    loop {
        match receiver.recv_timeout(SIGNAL_PERIOD) {
            Ok(result) => return Ok(result),
            // The scope raises the job's panic in place of this.
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("no result"));
            }
            Err(RecvTimeoutError::Timeout) => {
                Python::attach(|py| py.check_signals().and_then(|()| report(py, progress)))
                    .inspect_err(|_| stop.store(true, Ordering::Relaxed))?
            }
        }
    }
}

fn report(py: Python<'_>, progress: &Progress) -> PyResult<()> {
    let Some(step) = progress.now() else { return Ok(()) };
    py.import("ridge_rs._progress")?
        .call_method1("report", (step.stage, step.done, step.total))
        .map(drop)
}
