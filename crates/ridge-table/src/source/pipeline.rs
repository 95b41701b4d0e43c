//! Work on all cores, with results taken in order.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex};

use crate::error::{Error, Result};

/// One thread reads at a time, so more would only wait, each with its own buffers.
const MAX_WORKERS: usize = 12;

/// A thread that unwound would leave the others waiting for its turn.
fn guarded<T>(step: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(step))
        .unwrap_or_else(|_| Err(Error::Table("met a fault in the reader; please report it".into())))
}

/// Runs `work` on each job that `next` yields, and `commit` on the results in the same order.
///
/// A thread carries one job through all three steps, so its buffers stay in that core's cache.
/// The error returned is that of the earliest job.
pub fn in_order<J: Default, R: Default>(
    next: impl FnMut(&mut J) -> Result<bool> + Send,
    work: impl Fn(&J, &mut R) -> Result<()> + Sync,
    commit: impl FnMut(&mut R) -> Result<()> + Send,
) -> Result<()> {
    struct Exit<C> {
        commit: C,
        turn: u64,
        outcome: Option<Result<()>>,
    }
    const GUARDED: &str = "no step unwinds while a lock is held";

    let entrance = Mutex::new((next, 0));
    let exit = Mutex::new(Exit { commit, turn: 0, outcome: None });
    let turned = Condvar::new();
    rayon::broadcast(|thread| {
        let (mut job, mut result) = (J::default(), R::default());
        let mut running = thread.index() < MAX_WORKERS;
        while running {
            let (ticket, more) = {
                let (next, tickets) = &mut *entrance.lock().expect(GUARDED);
                *tickets += 1;
                (*tickets - 1, guarded(|| next(&mut job)))
            };
            let more = guarded(|| Ok(more? && work(&job, &mut result).map(|()| true)?));
            let waiting = exit.lock().expect(GUARDED);
            let mut exit = turned.wait_while(waiting, |exit| exit.turn != ticket).expect(GUARDED);
            if exit.outcome.is_none() {
                match guarded(|| Ok(more? && (exit.commit)(&mut result).map(|()| true)?)) {
                    Ok(true) => {}
                    ended => exit.outcome = Some(ended.map(|_| ())),
                }
            }
            exit.turn += 1;
            running = exit.outcome.is_none();
            turned.notify_all();
        }
    });
    exit.into_inner().expect(GUARDED).outcome.unwrap_or(Ok(()))
}
