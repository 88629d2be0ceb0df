//! Runs the steps of a job side by side, and says how long each took.

use anyhow::{Result, ensure};
use std::num::NonZero;
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

/// A name to print, and the work.
pub(crate) type Step = (&'static str, fn() -> Result<()>);

/// How many cores this machine has.
pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// Runs every step, even after one has failed, with as many at a time as there are cores.
///
/// Steps start in the order given, so the longest should come first. Cargo locks the folder that it
/// builds in, so two steps that build in the same folder would only wait for each other.
pub(crate) fn run(steps: &[Step]) -> Result<()> {
    let (waiting, failed) = (Mutex::new(steps.iter()), Mutex::new(Vec::new()));
    let next = || waiting.lock().unwrap().next();
    let work = || {
        while let Some((name, step)) = next() {
            let started = Instant::now();
            let result = step();
            let seconds = started.elapsed().as_secs();
            let time = format!("{} min {:02} s", seconds / 60, seconds % 60);
            match result {
                Ok(()) => eprintln!("done in {time}: {name}"),
                Err(error) => {
                    eprintln!("FAILED after {time}: {name}\n{error:#}");
                    failed.lock().unwrap().push(*name);
                }
            }
        }
    };
    thread::scope(|scope| (0..cores()).for_each(|_| _ = scope.spawn(work)));
    let failed = failed.into_inner()?;
    ensure!(failed.is_empty(), "these steps failed: {}", failed.join("; "));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::{AtomicUsize, Ordering};

    #[test]
    fn a_failure_fails_the_job_and_every_other_step_still_runs_once() {
        static RUNS: AtomicUsize = AtomicUsize::new(0);
        let good: Step = ("good", || {
            RUNS.fetch_add(1, Ordering::Relaxed);
            Ok(())
        });
        let bad: Step = ("bad", || anyhow::bail!("planted"));
        let error = run(&[bad, good, good, good]).unwrap_err();
        assert_eq!(error.to_string(), "these steps failed: bad");
        run(&[good]).unwrap();
        assert_eq!(RUNS.load(Ordering::Relaxed), 4);
    }
}
