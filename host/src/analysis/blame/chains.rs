//! Follows each wait to the task that ended it, and on through that task's own waits.
//!
//! While task A waits for task B, the wait is explained by what B did meanwhile: B ran, was kept from running, or
//! waited in turn. If A waits 10 ms for B, which waits 7 ms for an interrupt and then runs for 3 ms, those two parts
//! are the chain of A's wait. A handler, a timeout or a gap ends a chain.

use super::history::{History, KeptOff};
use super::timelines::{Stretch, Timeline, Timelines, Wait, WaitEnd};
use crate::analysis::summary::{Part, PartKind, WakerKind};
use crate::model::contexts::{ContextId, Life};
use crate::model::describe::blocked_on;
use crate::model::view::View;
use crate::trace::catalog::CoreId;
use crate::trace::event::{Nanos, Reason};

/// A chain is followed through at most this many tasks in a row, and one instance has at most `MAX_LINKS` links.
const MAX_DEPTH: u32 = 16;
const MAX_LINKS: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Ender {
    Unknown,
    Lost,
    Timeout,
    Context(ContextId),
}

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Own,
    Preempted(ContextId),
    /// The task had been woken, and this context ran first. `None` if nothing is known to have run.
    Behind(Option<ContextId>),
    Wait(Option<(Reason, u64)>, Ender),
    Gap,
}

/// All the time that one task spent for one cause.
struct Link {
    cause: Cause,
    nanos: Nanos,
    count: u64,
    /// The latest wait's core, which is needed to name its object, and its end, so that it is counted only once.
    latest_wait: Option<(CoreId, Nanos)>,
    /// What it waited for, if that had a name then. By the end of the run, another object may have its id.
    name: Option<String>,
    /// What the task that ended these waits did during them.
    chain: Chain,
}

#[derive(Default)]
pub(super) struct Chain(Vec<Link>);

/// Which of a task's time to put in a chain.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    Waits,
    /// All the time in which the task did not run: its waits and its preemptions.
    OffCore,
    All,
}

pub(super) struct Follower<'a> {
    pub(super) view: &'a View<'a>,
    pub(super) history: &'a History,
    pub(super) timelines: &'a Timelines,
    /// How many more stretches, waits and links the follower may look at.
    pub(super) credit: u64,
    pub(super) links: usize,
}

impl Follower<'_> {
    pub(super) fn chain(&mut self, task: ContextId, time: [Nanos; 2], scope: Scope) -> Chain {
        let mut chain = Chain::default();
        self.follow(self.view.contexts[task].life, time, scope, 0, &mut chain);
        chain
    }

    fn follow(
        &mut self,
        task: Life,
        [begin, end]: [Nanos; 2],
        scope: Scope,
        depth: u32,
        chain: &mut Chain,
    ) {
        let empty = Timeline::default();
        let timeline = self.timelines.of(task).unwrap_or(&empty);
        let first = timeline.stretches.partition_point(|own| own.end <= begin);
        let stretches = timeline.stretches.range(first..).copied().chain(self.present(task));
        let mut now = begin;
        for stretch in stretches.take_while(|own| own.begin < end) {
            if !self.spend(1) {
                return;
            }
            self.follow_waits(timeline, [now, stretch.begin], scope, depth, chain);
            let (from, to) = (stretch.begin.max(now), stretch.end.min(end));
            match stretch.kept_off {
                _ if from >= to => {}
                None if scope == Scope::All => _ = self.add(chain, Cause::Own, to - from),
                Some(own) if scope != Scope::Waits => {
                    self.blame_others(own.within(from, to), chain)
                }
                _ => {}
            }
            now = now.max(from).max(to);
        }
        self.follow_waits(timeline, [now, end], scope, depth, chain);
    }

    /// The stretch that `task` is running now, if it is on a core. That stretch has no row yet.
    fn present(&mut self, task: Life) -> Option<Stretch> {
        let View { cores, contexts, .. } = self.view;
        self.spend(cores.len() as u64 / 16);
        let is_its = |id| contexts[id].life == task;
        let core = cores.iter().find(|core| core.activity.context().is_some_and(is_its))?;
        Some(Stretch { begin: core.since?, end: Nanos::MAX, kept_off: None })
    }

    fn blame_others(&mut self, kept_off: KeptOff, chain: &mut Chain) {
        let mut left = kept_off.end - kept_off.begin;
        self.history.explain(self.view, &kept_off, |runner, nanos| {
            let cause = match kept_off.was_ready {
                true => Cause::Behind(Some(runner)),
                false => Cause::Preempted(runner),
            };
            // If the cores' clocks are skewed, the segments can add up to more than the preemption's length.
            self.add(chain, cause, nanos.min(left));
            left -= nanos.min(left);
            self.credit > 0
        });
        if self.credit > 0 {
            self.add(chain, Cause::Behind(None), left);
        }
    }

    /// Explains the time from `begin` to `end`, in which the task neither ran nor could run, by the task's waits.
    fn follow_waits(
        &mut self,
        timeline: &Timeline,
        [begin, end]: [Nanos; 2],
        scope: Scope,
        depth: u32,
        chain: &mut Chain,
    ) {
        let mut now = begin;
        if begin >= end {
            return;
        }
        let first = timeline.waits.partition_point(|own| own.end <= begin);
        for wait in timeline.waits.range(first..) {
            let (from, to) = (wait.begin.max(now), wait.end.min(end));
            if from >= end || !self.spend(1) {
                break;
            }
            self.add_unknown([now, from], scope, chain);
            self.follow_wait(wait, [from, to], depth, chain);
            now = from.max(to);
        }
        self.add_unknown([now, end], scope, chain);
    }

    fn follow_wait(&mut self, wait: &Wait, [from, to]: [Nanos; 2], depth: u32, chain: &mut Chain) {
        let ender = match wait.ended {
            WaitEnd::AfterGap => {
                self.add(chain, Cause::Gap, to - from);
                return;
            }
            WaitEnd::Unknown => Ender::Unknown,
            WaitEnd::InGap => Ender::Lost,
            WaitEnd::Timeout => Ender::Timeout,
            WaitEnd::By(waker) => Ender::Context(waker.context),
        };
        let Some(link) = self.add(chain, Cause::Wait(wait.awaited, ender), to - from) else {
            return;
        };
        if link.name.is_none() {
            let has_name = |&(_, object): &(Reason, u64)| {
                self.view.objects.about(wait.core, object, self.view.catalog).has_name()
            };
            link.name =
                wait.awaited.filter(has_name).map(|own| blocked_on(self.view, wait.core, own));
        }
        let this = Some((wait.core, wait.end));
        link.count -= u64::from(std::mem::replace(&mut link.latest_wait, this) == this);
        if let WaitEnd::By(waker) = wait.ended
            && !self.view.contexts[waker.context].is_started_by_interrupt()
            && depth < MAX_DEPTH
        {
            // Follow the waker only up to when it began the wake-up. Linux may finish a wake-up on another core, and
            // what the waker does meanwhile is no cause of the wait.
            let handed_over = to.min(waker.time).max(from);
            self.follow(waker.life, [from, handed_over], Scope::All, depth + 1, &mut link.chain);
        }
    }

    /// Adds time in which nothing says what a waker did. The instance's own task needs no such link, since
    /// `instance.rs` reports whatever time its other parts leave.
    fn add_unknown(&mut self, [begin, end]: [Nanos; 2], scope: Scope, chain: &mut Chain) {
        if scope == Scope::All && self.credit > 0 {
            let is_lost = self.view.gaps.is_anywhere_since(begin);
            let cause = if is_lost { Cause::Gap } else { Cause::Wait(None, Ender::Unknown) };
            self.add(chain, cause, end - begin);
        }
    }

    /// `None` if there is no time to add, or no room for another link.
    fn add<'a>(
        &mut self,
        chain: &'a mut Chain,
        cause: Cause,
        nanos: Nanos,
    ) -> Option<&'a mut Link> {
        if nanos <= 0 {
            return None;
        }
        // Finding a link takes longer, the more there are.
        self.spend(1 + chain.0.len() as u64 / 16);
        let link = match chain.0.iter().position(|link| link.cause == cause) {
            Some(place) => &mut chain.0[place],
            None if self.links == MAX_LINKS => return None,
            None => {
                self.links += 1;
                let empty = Chain::default();
                chain.0.push_mut(Link {
                    cause,
                    nanos: 0,
                    count: 0,
                    latest_wait: None,
                    name: None,
                    chain: empty,
                })
            }
        };
        link.nanos += nanos;
        link.count += 1;
        Some(link)
    }

    /// Returns false once the credit is used up.
    fn spend(&mut self, steps: u64) -> bool {
        self.credit = self.credit.saturating_sub(steps);
        self.credit > 0
    }
}

impl Chain {
    pub(super) fn has_waits(&self) -> bool {
        self.0.iter().any(|link| link.latest_wait.is_some())
    }

    /// The chain's links as parts. `task` is the name of the task whose time they divide up.
    pub(super) fn parts(&self, view: &View, task: &str) -> Vec<Part> {
        let mut parts = self.0.iter().map(|link| link.part(view, task)).collect();
        merge_namesakes(&mut parts);
        parts
    }
}

/// Merges the parts that would read the same, such as those of handlers with one name on different cores.
pub(super) fn merge_namesakes(parts: &mut Vec<Part>) {
    for part in std::mem::take(parts) {
        let is_namesake = |own: &&mut Part| {
            (own.kind, &own.name, own.ended_by, &own.waker)
                == (part.kind, &part.name, part.ended_by, &part.waker)
                && own.chain.is_empty() == part.chain.is_empty()
        };
        match parts.iter_mut().find(is_namesake) {
            Some(earlier) => {
                earlier.ns += part.ns;
                earlier.count += part.count;
                earlier.chain.extend(part.chain);
                merge_namesakes(&mut earlier.chain);
            }
            None => parts.push(part),
        }
    }
}

impl Link {
    fn part(&self, view: &View, task: &str) -> Part {
        let part = |kind, name: &str| Part::new(kind, name, self.nanos as u64, self.count);
        let (awaited, ender) = match self.cause {
            Cause::Own => return part(PartKind::Own, task),
            Cause::Preempted(other) => return part(PartKind::Preempted, &view.label(other)),
            Cause::Behind(other) => {
                return part(
                    PartKind::Behind,
                    &other.map(|own| view.label(own)).unwrap_or_default(),
                );
            }
            Cause::Gap => return part(PartKind::Gap, ""),
            Cause::Wait(awaited, ender) => (awaited, ender),
        };
        let name =
            awaited.zip(self.latest_wait).map(|(own, (core, _))| blocked_on(view, core, own));
        let wait = part(PartKind::Waiting, &self.name.clone().or(name).unwrap_or_default());
        let waker = match ender {
            Ender::Unknown => return wait,
            Ender::Lost => return Part { chain: vec![part(PartKind::Gap, "")], ..wait },
            Ender::Timeout => return Part { ended_by: Some(WakerKind::Timeout), ..wait },
            Ender::Context(waker) => waker,
        };
        let name = String::from(view.label(waker));
        let context = &view.contexts[waker];
        if context.is_started_by_interrupt() {
            return Part { ended_by: Some(WakerKind::Interrupt), waker: Some(name), ..wait };
        }
        let mut chain = self.chain.parts(view, &name);
        let rest = wait.ns - chain.iter().map(|part| part.ns).sum::<u64>();
        chain.extend((rest > 0).then(|| Part::new(PartKind::Rest, "", rest, 1)));
        Part { ended_by: Some(WakerKind::Task), waker: Some(name), chain, ..wait }
    }
}
