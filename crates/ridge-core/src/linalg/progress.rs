//! What a long fit is doing, for another thread to show.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

/// Follows the fits that it is given to with [`Ridge::progress`](crate::Ridge::progress).
#[derive(Debug, Default)]
pub struct Progress {
    /// The name and the length of the outermost stage under way.
    stage: Mutex<Option<(&'static str, usize)>>,
    done: AtomicUsize,
}

/// How far one stage of a fit has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// What is being done, such as `cross-validating`.
    pub stage: &'static str,
    /// The rows, folds or penalties that are done.
    pub done: usize,
    /// All of them, or 0 if the work does not come in parts.
    pub total: usize,
}

impl Progress {
    /// The stage under way, if there is one.
    pub fn now(&self) -> Option<Step> {
        let (stage, total) = (*self.stage.lock().unwrap_or_else(PoisonError::into_inner))?;
        Some(Step { stage, done: self.done.load(Ordering::Relaxed).min(total), total })
    }
}

/// A stage, which ends when this is dropped. One within another is not shown.
pub(crate) struct Stage<'a>(Option<&'a Progress>);

impl<'a> Stage<'a> {
    pub fn begin(progress: Option<&'a Progress>, name: &'static str, total: usize) -> Self {
        Stage(progress.filter(|progress| {
            let mut stage = progress.stage.lock().unwrap_or_else(PoisonError::into_inner);
            let is_outermost = stage.is_none();
            if is_outermost {
                *stage = Some((name, total));
                progress.done.store(0, Ordering::Relaxed);
            }
            is_outermost
        }))
    }

    pub fn advance(&self, parts: usize) {
        self.0.iter().for_each(|progress| _ = progress.done.fetch_add(parts, Ordering::Relaxed));
    }
}

impl Drop for Stage<'_> {
    fn drop(&mut self) {
        if let Some(progress) = self.0 {
            *progress.stage.lock().unwrap_or_else(PoisonError::into_inner) = None;
        }
    }
}
