//! The words by which the outputs name an event, a wait or a hold.

use super::contexts::ContextId;
use super::rows::{Condition, Interval};
use super::view::View;
use crate::trace::catalog::{CoreId, Role};
use crate::trace::event::{CycleEdge, Event, Kind, ObjectChange, Reason, SpinStep};
use crate::trace::subject::SubjectKind;
use std::borrow::Cow;

/// The event's kind, as the `jsonl` output spells it, and its name. `None` for an event that only the model uses.
pub(crate) fn describe<'a>(
    view @ View { catalog, contexts, .. }: &View<'a>,
    event: &'a Event,
    context: Option<ContextId>,
) -> Option<(&'static str, Cow<'a, str>)> {
    let at = |kind, site| (kind, catalog.site_name(site).into());
    let was_nested = context.is_some_and(|context| contexts[context].state.is_nested);
    let is_firmware = context.is_some_and(|context| contexts[context].is_firmware());
    let is_task =
        context.is_some_and(|context| contexts[context].kind(catalog) == SubjectKind::Task);
    let context = || context.map(|context| contexts.name(context, catalog)).unwrap_or_default();
    let task = |kind, task| (kind, contexts.names.task(event.core, task, catalog));
    let object = |id, kind| view.object(event.core, id, kind);
    let either =
        |is_first, [first, second]: [&'static str; 2]| if is_first { first } else { second };
    Some(match event.kind {
        Kind::Begin(site) => at(edges(catalog[site].role)[0], site),
        Kind::End(site) => at(edges(catalog[site].role)[1], site),
        Kind::Enter { .. } | Kind::Exit { .. } if is_firmware => (
            either(matches!(event.kind, Kind::Enter { .. }), ["firmware_enter", "firmware_exit"]),
            context(),
        ),
        Kind::UserMode(is_user) => (either(is_user, ["enter_user", "enter_kernel"]), context()),
        Kind::InterruptsOff(caller) => ("interrupts_off", catalog.function_name(caller).into()),
        Kind::InterruptsOn { .. } => ("interrupts_on", "".into()),
        Kind::LockCaller(caller) => ("lock_caller", catalog.function_name(caller).into()),
        Kind::EmulatedReads { .. } => ("emulated_reads", "".into()),
        Kind::Suspend(site, _) => at("span_suspend", site),
        Kind::Resume(site, _) => at("span_resume", site),
        Kind::Instant(site) => at("instant", site),
        Kind::Counter(site) => at("counter", site),
        Kind::Enter { .. } | Kind::TaskEnter { .. } => {
            (either(is_task, ["task_enter", "interrupt_enter"]), context())
        }
        Kind::Exit { .. } => {
            // An exit with no entry is an interrupt's, whatever task it finds.
            (either(is_task && was_nested, ["task_exit", "interrupt_exit"]), context())
        }
        Kind::Idle(true) => ("idle_begin", "idle".into()),
        Kind::Idle(false) => ("idle_end", "idle".into()),
        Kind::TaskSwitch { task: id, .. } => task("task_switch", id),
        Kind::TaskReady(id) => task("task_ready", id),
        Kind::NamedTaskReady(name) => ("task_ready", catalog[name].into()),
        Kind::OnBehalf(id) => task("on_behalf", id),
        Kind::TaskWait(reason, id, _) => ("task_wait", cause(view, event.core, reason, id)),
        Kind::TaskStop { task: id, is_end } => {
            task(either(is_end, ["task_end", "task_suspend"]), id)
        }
        Kind::TaskPriority { task: id, is_inherited, .. } => {
            task(either(is_inherited, ["task_inherit", "task_priority"]), id)
        }
        Kind::Queue { queue, is_send, .. } => {
            (either(is_send, ["queue_send", "queue_receive"]), object(queue, "queue"))
        }
        Kind::Mutex { mutex, is_lock } => {
            (either(is_lock, ["mutex_lock", "mutex_unlock"]), object(mutex, "mutex"))
        }
        Kind::TaskNotify(id) => task("task_notify", id),
        Kind::AnnouncedWait(reason, id) => ("task_may_wait", cause(view, event.core, reason, id)),
        Kind::Cycle(CycleEdge::Begin(_)) => ("cycle_begin", context()),
        Kind::Cycle(CycleEdge::End | CycleEdge::Met) => ("cycle_end", context()),
        Kind::Cycle(CycleEdge::Missed(_)) => ("cycle_missed", context()),
        Kind::StackLeft { task: id, .. } => task("stack_left", id),
        Kind::Spin(SpinStep::Wait, lock) => ("spin_wait", object(lock, "spinlock")),
        Kind::Spin(SpinStep::Lock, lock) => ("spin_lock", object(lock, "spinlock")),
        Kind::Spin(SpinStep::Unlock, lock) => ("spin_unlock", object(lock, "spinlock")),
        Kind::Object(ObjectChange::Made(kind, _), id) => {
            ("object_made", format!("{} {id:#x}", kind.name()).into())
        }
        Kind::Object(ObjectChange::Deleted, id) => ("object_deleted", object(id, "object")),
        Kind::Object(ObjectChange::Reset, id) => ("queue_reset", object(id, "queue")),
        Kind::Object(ObjectChange::FailedSend, id) => ("send_failed", object(id, "queue")),
        Kind::Object(ObjectChange::Timeout, id) => ("timeout", object(id, "object")),
        Kind::Object(ObjectChange::Signalled, id) => ("signal", object(id, "event")),
        Kind::Allocate { address, caller, .. } => {
            let caller = caller.map_or("", |caller| catalog.function_name(caller));
            (either(address != 0, ["allocate", "allocate_failed"]), caller.into())
        }
        Kind::Free(_) => ("free", "".into()),
        Kind::Sample { frame, .. } => ("sample", catalog.function_name(frame).into()),
        Kind::StageBegin(ref stage) => ("stage_begin", catalog[stage.name].into()),
        Kind::StageEnd => ("stage_end", "".into()),
        Kind::Log(ref text) => ("log", text.as_str().into()),
        Kind::Fault(ref fault) => ("fault", fault.cause.as_str().into()),
        Kind::Trigger => ("trigger", "trigger".into()),
        Kind::Console { ref line, .. } => ("console", line.as_str().into()),
        Kind::ClassSwitched { class, is_on } => {
            ("class", format!("{} {}", class.name(), if is_on { "on" } else { "off" }).into())
        }
        Kind::Gap { cause, .. } if !cause.is_end() => ("gap", cause.describe().into()),
        _ => return None,
    })
}

/// The kinds of the two edges of a span.
fn edges(role: Role) -> [&'static str; 2] {
    match role {
        Role::SystemCall => ["system_call_enter", "system_call_exit"],
        Role::Exception => ["exception_enter", "exception_exit"],
        _ => ["span_begin", "span_end"],
    }
}

/// What [`describe`] calls the event, but with the id of a task whose name another has had too.
pub(crate) fn label<'a>(
    view: &View<'a>,
    event: &Event,
    context: Option<ContextId>,
    name: Cow<'a, str>,
) -> Cow<'a, str> {
    match (&event.kind, event.kind.task(), context) {
        (Kind::Exit { .. } | Kind::Cycle(_) | Kind::UserMode(_), _, Some(context)) => {
            view.label(context)
        }
        (_, Some(task), _) => view.contexts.names.label(event.core, task, view.catalog),
        _ => name,
    }
}

pub(crate) fn blocked_on(view: &View, core: CoreId, (reason, object): (Reason, u64)) -> String {
    match reason {
        Reason::Suspended => "suspended".into(),
        _ => format!("blocked on {}", cause(view, core, reason, object)),
    }
}

/// The name of a wait or a hold on a timeline.
pub(crate) fn interval_name<'a>(view: &View<'a>, interval: &Interval) -> Cow<'a, str> {
    let core = interval.core;
    match interval.condition {
        Condition::Ready => "ready".into(),
        Condition::Blocked(reason, object) => blocked_on(view, core, (reason, object)).into(),
        Condition::Inherits(priority) => format!("inherits priority {priority}").into(),
        Condition::SpinsFor(lock) => {
            format!("spinning for {}", view.object(core, lock, "spinlock")).into()
        }
        Condition::Holds(_) | Condition::HoldsSpinlock(_) => {
            format!("held by {}", view.label(interval.context)).into()
        }
    }
}

pub(crate) fn cause<'a>(
    view: &View<'a>,
    core: CoreId,
    reason: Reason,
    object: u64,
) -> Cow<'a, str> {
    let named = |kind| view.object(core, object, kind);
    match reason {
        Reason::Delay => "a delay".into(),
        Reason::Notification => "a notification".into(),
        Reason::Receive => named("queue"),
        Reason::Send => format!("room in {}", named("queue")).into(),
        Reason::Mutex => named("mutex"),
        Reason::Event if object != 0 => named("event"),
        Reason::Event | Reason::Suspended => "an event".into(),
    }
}

/// ` label=value` for each of its arguments.
pub(crate) fn arguments(view: &View, event: &Event) -> String {
    event.args.values().map(|(label, value)| format!(" {}={value}", &view.catalog[label])).collect()
}
