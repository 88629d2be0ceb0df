//! Turns a run's summary into tables and sentences of finished text. The terminal, the HTML report and `top` all show
//! these, so that they agree on every figure and its wording.

mod boot;
mod contexts;
pub(super) mod explanations;
mod kernel;
mod resources;
pub(super) mod sentences;
mod spans;
mod table;
mod timing;
pub(crate) mod waits;
mod windows;

pub(super) use contexts::is_hosted;
pub(crate) use table::{Content, Fit, Row, Table};

use crate::analysis::summary::Run;

/// The function that makes each table, in the order in which the tables are shown. A new analysis adds its table here.
const TABLES: [fn(&Run, Fit) -> Table; 24] = [
    boot::stages,
    boot::silences,
    contexts::contexts,
    contexts::cores,
    spans::spans,
    spans::hardware,
    kernel::system_calls,
    kernel::exceptions,
    kernel::interrupts_off,
    kernel::firmware,
    spans::profile,
    timing::timing,
    waits::wakers,
    waits::wake_ups_by_handlers,
    resources::locks,
    resources::lock_callers,
    resources::lock_instances,
    resources::queues,
    resources::counters,
    resources::heap,
    resources::stacks,
    spans::buses,
    spans::flows,
    windows::windows,
];

/// The tables of `run` that are not empty. The table of the tasks' states at the end comes last, except after a crash
/// or a hang, when the reader needs it first.
pub(super) fn of(run: &Run, fit: Fit) -> impl Iterator<Item = Table> {
    let at_end = waits::is_end_of_interest(run, fit).then(|| waits::at_end(run, fit));
    let (first, last) = if run.is_stalled() { (at_end, None) } else { (None, at_end) };
    let others = TABLES.into_iter().map(move |make| make(run, fit));
    first.into_iter().chain(others).chain(last).filter(|table| !table.is_empty())
}
