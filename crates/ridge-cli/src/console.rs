//! Notices and progress, on standard error.

use std::io::{IsTerminal, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};
use ridge::progress::Progress;

use crate::text::printable;

/// Work that ends sooner than this shows no bar.
const PATIENCE: Duration = Duration::from_millis(400);
const REDRAW: Duration = Duration::from_millis(100);

pub struct Console {
    pub progress: Arc<Progress>,
    bar: ProgressBar,
    quiet: bool,
    notices: Mutex<Vec<String>>,
}

impl Console {
    pub fn new(quiet: bool) -> Self {
        let bar = ProgressBar::hidden();
        if !quiet && std::io::stderr().is_terminal() {
            let bar = bar.clone();
            std::thread::spawn(move || {
                std::thread::sleep(PATIENCE);
                if !bar.is_finished() {
                    bar.set_draw_target(ProgressDrawTarget::stderr());
                    bar.enable_steady_tick(REDRAW);
                }
            });
        }
        Console { progress: Arc::default(), bar, quiet, notices: Mutex::default() }
    }

    /// Starts the bar for a file, and returns the callback that moves it.
    pub fn reading(&self) -> impl Fn(u64, u64) + Sync {
        self.style("reading {wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left");
        |done, total| {
            self.bar.set_length(total);
            self.bar.set_position(done);
        }
    }

    /// Names work whose length is not known. The stages of a fit that is given `progress` follow the name.
    pub fn working(&self, what: &'static str) {
        self.bar.set_message(what);
        self.style("{spinner} {msg}{stage}, {elapsed}");
    }

    fn style(&self, template: &str) {
        let progress = self.progress.clone();
        let stage = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
            let _ = match progress.now() {
                Some(step) if step.total > 0 => {
                    write!(out, ": {}, {} of {}", step.stage, step.done, step.total)
                }
                Some(step) => write!(out, ": {}", step.stage),
                None => Ok(()),
            };
        };
        self.bar.set_style(
            ProgressStyle::with_template(template)
                .expect("a valid template")
                .with_key("stage", stage),
        );
    }

    /// Clears the bar for good. Call it before results are printed.
    pub fn stop(&self) {
        self.bar.finish_and_clear();
    }

    pub fn notice(&self, text: impl AsRef<str>) {
        let text = printable(text.as_ref()).into_owned();
        if !self.quiet {
            // A closed standard error is no reason to stop.
            let _ = self.bar.suspend(|| writeln!(std::io::stderr(), "note: {text}"));
        }
        self.notices.lock().unwrap_or_else(PoisonError::into_inner).push(text);
    }

    /// The notices so far.
    pub fn notices(&self) -> Vec<String> {
        self.notices.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
