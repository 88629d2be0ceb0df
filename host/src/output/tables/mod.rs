//! A run as tables and sentences. The terminal, the report and `top` all show these, and make none of their own.

mod boot;
mod contexts;
pub(super) mod explanations;
mod resources;
pub(super) mod sentences;
mod spans;
mod table;
mod timing;
mod windows;

pub(super) use contexts::is_hosted;
pub(crate) use table::{Content, Fit, Table};

use crate::analysis::summary::Run;

/// In the order in which they are shown. A new analysis adds its line here.
const TABLES: [fn(&Run, Fit) -> Table; 16] = [
    boot::stages,
    boot::silences,
    contexts::contexts,
    contexts::cores,
    spans::spans,
    spans::hardware,
    spans::profile,
    timing::timing,
    resources::locks,
    resources::queues,
    resources::counters,
    resources::heap,
    resources::stacks,
    spans::buses,
    spans::flows,
    windows::windows,
];

/// Those that have anything to say.
pub(super) fn of(run: &Run, fit: Fit) -> impl Iterator<Item = Table> {
    TABLES.into_iter().map(move |make| make(run, fit)).filter(|table| !table.is_empty())
}
