//! What to call an event.

use super::contexts::ContextId;
use super::observer::View;
use crate::trace::event::{Event, GapCause, Kind};
use std::borrow::Cow;

/// Its kind, as `jsonl` has it, and its name. `None` for what only steers the model.
pub(crate) fn describe<'a>(
    View { catalog, contexts, .. }: View<'a>,
    event: &'a Event,
    context: Option<ContextId>,
) -> Option<(&'static str, Cow<'a, str>)> {
    let at = |kind, site| (kind, catalog.site_name(site).into());
    let context = || context.map(|context| contexts.name(context, catalog)).unwrap_or_default();
    Some(match event.kind {
        Kind::Begin(site) => at("span_begin", site),
        Kind::End(site) => at("span_end", site),
        Kind::Suspend(site, _) => at("span_suspend", site),
        Kind::Resume(site, _) => at("span_resume", site),
        Kind::Instant(site) => at("instant", site),
        Kind::Counter(site) => at("counter", site),
        Kind::Enter { .. } => ("interrupt_enter", context()),
        Kind::Exit { .. } => ("interrupt_exit", context()),
        Kind::Idle(true) => ("idle_begin", "idle".into()),
        Kind::Idle(false) => ("idle_end", "idle".into()),
        Kind::TaskSwitch(task) => ("task_switch", contexts.task_name(event.core, task, catalog)),
        Kind::TaskReady(task) => ("task_ready", contexts.task_name(event.core, task, catalog)),
        Kind::StageBegin { name, .. } => ("stage_begin", catalog[name].into()),
        Kind::StageEnd => ("stage_end", "".into()),
        Kind::Log(ref text) => ("log", text.as_str().into()),
        Kind::Fault(ref fault) => ("fault", fault.cause.as_str().into()),
        Kind::Trigger => ("trigger", "trigger".into()),
        Kind::Console(ref line) => ("console", line.as_str().into()),
        Kind::Gap { cause, .. } if cause != GapCause::Ended => ("gap", cause.describe().into()),
        _ => return None,
    })
}

/// ` label=value` for each of its arguments.
pub(crate) fn arguments(view: View, event: &Event) -> String {
    event
        .args
        .as_slice()
        .iter()
        .map(|(label, value)| format!(" {}={value}", &view.catalog[*label]))
        .collect()
}
