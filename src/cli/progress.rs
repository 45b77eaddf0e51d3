//! The progress bar, which draws nothing unless stderr is a terminal.

use std::cell::RefCell;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::exit::signals;
use super::output::tell;
use crate::plan::search;
use crate::report::visible;
use crate::report::words::count;
use crate::run::{self, Control, Finish, Progress};
use crate::store::RunFolder;
use crate::{Error, report};

const STEPS: f64 = 10_000.0;

/// Gives `session` a progress bar, and stops it on Ctrl-C or SIGTERM.
pub fn with_progress(
    session: impl FnOnce(Control) -> Result<Finish, run::Error>,
) -> Result<Finish, Error> {
    let style = ProgressStyle::with_template("[{bar:12}] {prefix}{wide_msg}")
        .expect("the template is valid");
    let bar = ProgressBar::new(STEPS as u64)
        .with_style(style.progress_chars("=> "))
        .with_message("checking the seed");
    bar.tick();
    let round = RefCell::new(None);
    let progress = |now: Progress| {
        let done = (now.finished_trials as f64 + now.walk.share) / now.all_trials as f64;
        bar.set_position((done * STEPS) as u64);
        if done > 0.02 {
            let left = bar.elapsed().as_secs_f64() * (1.0 / done - 1.0);
            let left = humantime::format_duration(Duration::from_secs(left as u64));
            bar.set_prefix(format!("~{left} left, "));
        }
        let of_trial = || {
            format!(
                "{} tokens, {}+{} nodes, trial {}/{} {} cap {}",
                count(now.tokens as f64),
                now.walk.finished_nodes,
                now.walk.running_nodes,
                now.finished_trials + 1,
                now.all_trials,
                visible(now.arm),
                now.trial.cap,
            )
        };
        bar.set_message(round.borrow().clone().unwrap_or_else(of_trial));
    };
    let warn = |text| bar.suspend(|| tell(format!("warning: {text}")));
    let next_round = |folder: &RunFolder| {
        let standing = search::next_round(folder)?;
        round.replace(report::standing(&standing));
        bar.reset_elapsed();
        Ok(standing.round)
    };
    let finish = session(Control {
        next_round: &next_round,
        cancel: &signals()?,
        progress: &progress,
        warn: &warn,
    });
    bar.finish_and_clear();
    Ok(finish?)
}
