//! Which verdicts need a class of event that the firmware has switched off.

use super::budget::{Measure, Rule};
use super::kind::BudgetKind;
use crate::analysis::summary::{Run, Summary};
use crate::trace::class::Class;

/// A class that `rule` needs, and that was off in some run. Rules on findings are not covered here: `blind_spot` says
/// whether a capture could show those.
pub(super) fn lacked_by(rule: &Rule, summary: &Summary) -> Option<Class> {
    let lacked_in = |run: &Run| run.classes_off.iter().copied().find(|&own| needs(rule, own, run));
    summary.runs.iter().find_map(lacked_in)
}

fn needs(rule: &Rule, class: Class, run: &Run) -> bool {
    use BudgetKind::{Bus, Core, Heap, Interrupt, Lock, Queue, Span, Task};
    // A lock that the capture never shows may be either a mutex or a spinlock.
    let lock_may_be = |kind: &str| {
        let named = || run.locks.iter().find(|lock| lock.name == rule.name);
        rule.kind == Lock && named().is_none_or(|lock| lock.kind == kind)
    };
    match class {
        Class::Scheduler => {
            matches!(rule.kind, Task | Span | Bus | Interrupt)
                || lock_may_be("mutex")
                || rule.key == "max_timeouts"
                || rule.measure == Measure::WakeUps
        }
        // Without these events, a handler's time counts for whatever it interrupted. And if the handler switches
        // tasks inside a span, that span seems to begin in one task and end in another.
        Class::Interrupts => {
            matches!(rule.kind, Interrupt | Span)
                || (matches!(rule.kind, Core | Task)
                    && matches!(
                        rule.measure,
                        Measure::Load | Measure::Execution | Measure::WakeUps
                    ))
        }
        Class::Queues => rule.kind == Queue,
        Class::Locks => lock_may_be("mutex"),
        Class::Spinlocks => lock_may_be("spinlock"),
        Class::Heap => rule.kind == Heap,
        Class::Traps => {
            rule.kind == Span
                && run
                    .spans
                    .iter()
                    .find(|span| span.name == rule.name)
                    .is_none_or(|span| span.is_trap)
        }
        Class::InterruptsOff => rule.kind == BudgetKind::InterruptsOff,
        Class::Firmware => rule.kind == BudgetKind::Firmware,
        Class::Samples | Class::Callers => false,
    }
}
