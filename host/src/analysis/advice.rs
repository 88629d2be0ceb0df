//! The warnings that follow from whole runs, each with what to do.

use super::summary::{Run, SpanStatistics, Timing};
use super::{flows, slow_clock};
use crate::model::view::{ClosedRun, OpenEnd, View};
use crate::trace::catalog::CoreId;
use crate::trace::class::{Class, Classes};
use crate::trace::facts::{Untold, WrapDoubt};
use crate::trace::subject::SubjectKind;
use crate::trace::text::shortened;
use crate::trace::units::{counted, duration, grouped};
use crate::trace::warning::{Code, Warnings};
use std::collections::BTreeSet;

/// A warning is given if recording takes at least this share of a span's time.
const DISTORTING: f64 = 0.1;
/// To prove that no wrap of the counter was missed, an interrupt must come at least this often in each period of the
/// counter. A rarer one may only seem steady, with an unseen wrap between each two of its entries.
const STEADY_INTERRUPTS_A_PERIOD: u64 = 16;

#[derive(Default)]
pub(super) struct Advice {
    before_capture: u64,
    slow_clock: Option<String>,
    stalled: bool,
    ringless_core: u32,
    stops_in_sleep: bool,
    stuck: bool,
    stopped: bool,
    skewed: bool,
    unaligned: bool,
    hosted: bool,
    sampled: bool,
    classes_off: Classes,
    wrap_doubt: Option<WrapDoubt>,
    untold: Untold,
    /// The warning for the first run that may end in a hang.
    open_end: Option<(Code, String)>,
}

impl Advice {
    pub(super) fn note(&mut self, view: &View, closed: &ClosedRun, run: &Run) {
        let (facts, is_aligned) = (closed.facts, closed.facts.uncertainty_ns.is_some());
        self.before_capture = self.before_capture.saturating_add(facts.before_capture);
        if facts.ringless > 0 {
            self.ringless_core = facts.ringless_core;
        }
        // A clock that stands still has a warning of its own, and says nothing about its rate.
        if self.slow_clock.is_none() && !closed.clock_is_stuck {
            self.slow_clock = slow_clock::of_run(facts);
        }
        self.stalled |= facts.stalled_slots > 0;
        self.stops_in_sleep |= closed.stops_in_sleep;
        self.stuck |= closed.clock_is_stuck;
        self.stopped |= facts.clock_faults.was_switched_off && !closed.clock_is_stuck;
        self.unaligned |= facts.clock_faults.cores_disagree;
        let is_unvouched = |(core, doubt): &&(CoreId, WrapDoubt)| {
            doubt.period_ns >= WrapDoubt::SHORT_PERIOD
                || !has_steady_interrupt(run, &view.catalog[*core].name, doubt.period_ns)
        };
        let wrap_doubt = facts.unvouched.iter().find(is_unvouched).map(|(_, doubt)| *doubt);
        self.wrap_doubt = self.wrap_doubt.or(wrap_doubt);
        if self.open_end.is_none() {
            self.open_end = closed.open_end.map(|open_end| describe_open_end(view, open_end));
        }
        self.sampled |= facts.is_sampled;
        self.classes_off.add(facts.classes_off);
        self.untold = self.untold.or(facts.untold);
        self.hosted |= facts.is_hosted || facts.imported.is_some();
        let allowed = facts.uncertainty_ns.max(facts.device_uncertainty_ns).unwrap_or(0);
        self.skewed |= (closed.has_skew && !is_aligned)
            || run.flows.iter().any(|flow| flow.early_ns > allowed);
    }

    pub(super) fn warn(&self, runs: &[Run], warnings: &mut Warnings) {
        let total = |count: fn(&Run) -> u64| runs.iter().map(count).fold(0, u64::saturating_add);
        let all_closed = runs.iter().all(|run| run.closed);
        let events = |count: u64| {
            format!("{}{}", if all_closed { "" } else { "at least " }, counted(count, "event"))
        };
        let mut warn = |applies: bool, code: Code, message: &str| {
            if applies {
                warnings.add(code, || message.into());
            }
        };

        let is_imported = runs.iter().all(|run| run.imported.is_some());
        let fitting = |ours, theirs| if is_imported { theirs } else { ours };

        self.slow_clock.iter().for_each(|message| warn(true, Code::SLOW_CLOCK, message));

        if let Some(run) = runs.iter().find(|run| !run.left_out.is_empty()) {
            let message = format!(
                "{}. Decode a part at a time, with --from and --to",
                run.left_out.join("; ")
            );
            warn(true, Code::LEFT_OUT, &message);
        }

        let dropped = total(|run| run.loss.dropped - run.loss.abandoned);
        let advice = fitting(
            "the ring. Enlarge `bytes`, poll the drain more often, use a faster link, or disable a domain",
            "the recorder's buffer. Enlarge it, or record less",
        );
        let message = format!("{} did not fit {advice}", events(dropped));
        warn(dropped > 0, Code::DROPPED, &message);

        let abandoned = total(|run| run.loss.abandoned);
        let message = format!(
            "the drain gave up on {} whose writer was starved or killed in mid-record, or preempted by a flush",
            counted(abandoned, "event")
        );
        warn(abandoned > 0, Code::ABANDONED, &message);

        let ringless = total(|run| run.loss.ringless);
        let message = format!(
            "{} happened on cores that have no ring, the latest on core {}. Add its id to `cores` in `recorder!`",
            events(ringless),
            self.ringless_core
        );
        warn(ringless > 0, Code::NO_RING, &message);

        let lost = total(|run| run.loss.in_transit).saturating_sub(self.before_capture);
        let message = format!(
            "{} left the target but did not arrive. Check the link, and that the capturing tool keeps up",
            events(lost)
        );
        warn(lost > 0, Code::IN_TRANSIT, &message);

        let message = format!(
            "the capture lacks the first {} of a run. Start capturing before the target boots, or leave that time out with --from",
            counted(self.before_capture, "event")
        );
        warn(self.before_capture > 0, Code::LATE_START, &message);

        let message = format!(
            "more than {} flows were open at once, and the older half was given up. End each flow that starts",
            grouped(flows::MAX_OPEN as u64)
        );
        warn(runs.iter().any(|run| run.has_too_many_flows), Code::TOO_MANY_FLOWS, &message);

        let damaged = total(|run| run.loss.damaged_frames);
        let message = format!(
            "{} failed their check. Check the baud rate and the wiring, and that the capture is saved as raw bytes",
            counted(damaged, "frame")
        );
        warn(damaged > 0, Code::DAMAGED, &message);

        warn(
            runs.iter().any(|run| !run.closed && run.imported.is_none()),
            Code::NOT_CLOSED,
            "a run has no closing packet, so events at its end may be missing. `Drain::flush` closes a run",
        );
        warn(
            self.stalled,
            Code::STALLED,
            "the flush met an unfinished record, and the events behind it stayed in the ring. Flush from the lowest priority",
        );
        warn(
            self.stuck,
            Code::CLOCK_STUCK,
            fitting(
                "the clock never advanced: events are in order, but every time is 0. Start the counter before `tracecore::start`, check which way it counts, or choose one that this chip has",
                "all events have the same time. Check the clock of the program that wrote them",
            ),
        );
        warn(
            self.stops_in_sleep && !self.stuck,
            Code::STOPS_IN_SLEEP,
            "the clock stops in sleep, so the load is a share of the time awake, and what lasted through a sleep is not measured. \
             Use a clock that keeps running, or `Paired` with `stops_in_sleep`",
        );
        warn(
            self.stopped,
            Code::CLOCK_STOPPED,
            "the clock stood still for part of a run, so times there are too short. A debugger that detaches \
             switches the DWT off, and tickless idle reprograms SysTick: use a timer",
        );
        warn(
            self.skewed,
            Code::CLOCK_SKEW,
            fitting(
                "the cores disagree on the time, and a task or an effect went from one to another. Use a shared clock, or `Paired`",
                "an effect comes before its cause, so the file's clocks disagree. Compare times only within one thread or core",
            ),
        );
        warn(
            self.unaligned,
            Code::UNALIGNED,
            "each core has its own counter, so times of different cores cannot be compared. Use `Paired`",
        );
        warn(
            self.sampled,
            Code::SAMPLED,
            "a schedule or a switch left part of the run out. That is unknown time, and no figure covers it",
        );
        let classes_off = self.classes_off;
        warn(!classes_off.is_empty(), Code::CLASSES_OFF, &describe_classes_off(classes_off));
        if let Some(doubt) = self.wrap_doubt {
            warn(!self.stuck, Code::WRAPS_UNSEEN, &describe_wrap_doubt(doubt));
        }
        describe_untold(self.untold).inspect(|message| warn(true, Code::NOT_RECORDED, message));
        if let Some((code, message)) = &self.open_end {
            warn(true, *code, message);
        }
        let counters = || runs.iter().flat_map(|run| &run.spans).flat_map(|span| &span.counters);
        let mut absent: BTreeSet<_> = counters().map(|counter| counter.name.as_str()).collect();
        counters()
            .filter(|counter| counter.total.is_some())
            .for_each(|counter| _ = absent.remove(counter.name.as_str()));
        let message = format!(
            "these counters are not available: {}. Check that the machine has them, and that they are enabled and allowed",
            Vec::from_iter(absent.iter().copied()).join(", ")
        );
        warn(!absent.is_empty(), Code::COUNTER_UNAVAILABLE, &message);
        let share = |span: &SpanStatistics| {
            span.overhead_ns.unwrap_or(0) as f64 / span.total_ns.max(1) as f64
        };
        let mut distorted: Vec<_> = runs
            .iter()
            .flat_map(|run| &run.spans)
            .filter(|span| share(span) >= DISTORTING)
            .collect();
        distorted.sort_by(|a, b| share(b).total_cmp(&share(a)));
        let listed = distorted
            .iter()
            .take(3)
            .map(|span| format!("{:.0}% of `{}`", share(span) * 100.0, shortened(&span.name, 40)));
        let message = format!(
            "recording takes about {}{}. Trace a longer stretch of code, or disable the tracepoints inside",
            listed.collect::<Vec<_>>().join(", "),
            if distorted.len() > 3 {
                format!(", and much of {} more", distorted.len() - 3)
            } else {
                String::new()
            }
        );
        warn(!distorted.is_empty(), Code::OVERHEAD, &message);
        let is_empty = runs.iter().all(|run| run.duration_ns == 0 && run.events == 0);
        warn(
            is_empty,
            Code::EMPTY_WINDOW,
            "there is no event in the window. Check --from and --to, which count from the run's start",
        );
        // Nobody asks for the load of a boot, a crash or a profile.
        let never_idle = runs.iter().all(|run| {
            run.stages.is_empty()
                && run.fault.is_none()
                && run.profile.is_empty()
                && run.cores.iter().all(|core| core.idle_ns == 0)
        });
        warn(
            never_idle && !is_empty && !self.stuck && !self.stops_in_sleep && !self.hosted,
            Code::NO_IDLE,
            "no idle time was recorded, so all known time counts as busy. If the firmware sleeps, wrap that in `tracecore::idle`",
        );
    }
}

fn describe_classes_off(off: Classes) -> String {
    let names: Vec<_> = off.iter().map(Class::name).collect();
    let mut message = format!(
        "the firmware left out these events, for all of a run or a part: {}. Figures that need them cover only the rest, and pass no limit",
        names.join(", ")
    );
    if off.iter().any(Class::tells_what_runs) {
        message += ". To turn `scheduler` or `interrupts` on or off in mid-run makes a gap";
    }
    if off.has(Class::Interrupts) {
        message += ". A handler's time counts for what it interrupted, idling too";
    }
    if off.has(Class::Scheduler) {
        message += ". A core's tasks count as one, so spans of tasks that preempt each other may be mixed up";
    }
    message
}

fn describe_untold(Untold { blocking, wake_ups, handlers }: Untold) -> Option<String> {
    let kinds = [
        (blocking, "when a task blocks", "response times"),
        (wake_ups, "when a task is woken", "latencies"),
        (handlers, "how long a handler runs", "handlers' times"),
    ];
    let untold: Vec<_> = kinds
        .into_iter()
        .filter_map(|(hook, what, figures)| Some([hook?, what, figures]))
        .collect();
    let listed = |column: usize, last_word: &str| {
        let mut cells: Vec<_> = untold.iter().map(|row| row[column]).collect();
        let last = cells.pop().unwrap_or_default();
        if cells.is_empty() {
            last.into()
        } else {
            format!("{} {last_word} {last}", cells.join(", "))
        }
    };
    let mut hooks: Vec<_> = untold.iter().map(|[hook, ..]| *hook).collect();
    hooks.dedup();
    (!untold.is_empty()).then(|| {
        format!(
            "the recording does not tell {}, so {} are given only where other events show them. {}",
            listed(1, "or"),
            listed(2, "and"),
            hooks.join(". ")
        )
    })
}

fn describe_wrap_doubt(WrapDoubt { period_ns, length_ns }: WrapDoubt) -> String {
    let doubt = match length_ns {
        0 => "nothing vouches that each wrap was seen, so any time may be too short".into(),
        _ => format!(
            "nothing saw it for what reads as {}, which may have been longer by whole periods",
            duration(length_ns as u64)
        ),
    };
    format!(
        "the clock wraps every {}, and {doubt}. Call `tracecore::heartbeat` from a periodic interrupt, or use a wider counter",
        duration(period_ns as u64)
    )
}

fn describe_open_end(view: &View, open_end: OpenEnd) -> (Code, String) {
    match open_end {
        OpenEnd::InWork(context) => (
            Code::ENDS_IN_WORK,
            format!(
                "the dump ends while {} was at work, and was not frozen, so nothing says how long that \
                 went on. If it may hang, freeze from a watchdog's interrupt. If not, leave the end out with --to",
                shortened(&view.name(context), 48)
            ),
        ),
        OpenEnd::FellSilent(nanos) => (
            Code::FELL_SILENT,
            format!(
                "the target sent nothing in the last {} of the capture, so something may be keeping the \
                 drain from running. To see what, drain from an interrupt, or read the rings through a probe",
                duration(nanos as u64)
            ),
        ),
    }
}

/// Whether a traced interrupt came regularly all through the run. Its events then read the counter often enough to
/// see every wrap, as calls of `heartbeat` would.
fn has_steady_interrupt(run: &Run, core: &str, counter_period: i64) -> bool {
    let counter_period = counter_period as u64;
    let is_steady = |own: &Timing| {
        own.period.as_ref().is_some_and(|period| {
            let uncovered = run.duration_ns.saturating_sub(period.count * period.mean_ns);
            period.max_ns <= counter_period / STEADY_INTERRUPTS_A_PERIOD
                && period.max_ns <= 2 * period.min_ns
                && uncovered < counter_period / 2
        })
    };
    let handlers = run.timing.iter().filter(|own| own.kind == SubjectKind::Interrupt);
    handlers.filter(|own| own.core.as_deref() == Some(core)).any(is_steady)
}
