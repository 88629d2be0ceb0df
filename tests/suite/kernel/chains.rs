//! The kernel's books of who woke whom, and the audit of `--explain`'s chains against them.

use super::books::Who;
use std::collections::BTreeMap;
use std::ops::Range;
use tracehost::{Part, PartKind, Run, WakerKind};

/// A place in [`Lives`].
pub(super) type LifeId = usize;

/// Each thread and future that there has been. A thread's id may come again, but its life does not.
#[derive(Default)]
pub(super) struct Lives(Vec<Life>);

#[derive(Default)]
struct Life {
    id: u64,
    born: u64,
    runnings: Vec<Range<u64>>,
    /// Its first wait is for whoever makes it, and lasts from the beginning.
    waits_since: Option<u64>,
    /// The earlier parts of its present wait, between which it ran.
    waited: Vec<Range<u64>>,
    is_delayed: bool,
    waits: Vec<(Range<u64>, Waker)>,
}

/// Who was on top of the core that made a task ready.
#[derive(Clone)]
pub(super) struct Waker {
    pub(super) ender: Ender,
    /// `None` for a handler.
    pub(super) life: Option<LifeId>,
    /// After a gap, what is on a thread's own stack is taken for that thread.
    pub(super) carrier: Option<(u64, LifeId)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ender {
    Task(u64),
    Interrupt(u64),
    Timeout,
}

impl Ender {
    pub(super) fn of(who: &Who) -> Self {
        if who.kind == "task" { Self::Task(who.id) } else { Self::Interrupt(who.id) }
    }
}

impl Lives {
    pub(super) fn begin(&mut self, id: u64, born: u64) -> LifeId {
        self.0.push(Life { id, born, waits_since: Some(0), ..Life::default() });
        self.0.len() - 1
    }

    /// A task still runs for a moment after it has blocked, and that is no waiting.
    pub(super) fn run(&mut self, life: LifeId, time: Range<u64>) {
        let life = &mut self.0[life];
        life.waited.extend(life.waits_since.map(|since| since..time.start));
        life.waits_since = life.waits_since.map(|_| time.end);
        life.runnings.push(time);
    }

    pub(super) fn block(&mut self, life: LifeId, now: u64, is_delayed: bool) {
        (self.0[life].waits_since, self.0[life].is_delayed) = (Some(now), is_delayed);
    }

    pub(super) fn wake(&mut self, life: LifeId, now: u64, waker: Waker) {
        let life = &mut self.0[life];
        let timeout = Waker { ender: Ender::Timeout, life: None, carrier: None };
        let waker = if life.is_delayed { timeout } else { waker };
        life.waited.extend(life.waits_since.take().map(|since| since..now));
        life.waits.extend(life.waited.drain(..).map(|time| (time, waker.clone())));
    }
}

/// Some of one task's time.
type Piece = (Option<LifeId>, Range<u64>);

/// Without gaps, each chain equals the books. With them, it has no link and no time that they lack.
pub(super) struct Auditor<'a> {
    pub(super) lives: &'a Lives,
    pub(super) run: &'a Run,
    pub(super) has_gaps: bool,
    /// How many links it has compared, at each depth.
    pub(super) links: &'a mut [u64; 3],
}

impl Auditor<'_> {
    pub(super) fn audit(&mut self) -> Result<(), String> {
        for instance in self.run.timing.iter().flat_map(|timing| &timing.worst) {
            let begin = instance.start_ns as u64;
            // A core's own thread never blocks, and no chain starts in a handler.
            let Some(Ender::Task(id @ 1..)) = self.ender_called(&instance.context) else {
                continue;
            };
            let life = self.lives.0.iter().rposition(|own| own.id == id && own.born <= begin);
            let parts: Vec<_> = instance.parts.iter().collect();
            self.compare(&parts, &[(life, begin..begin + instance.duration_ns)], 0)
                .map_err(|fault| format!("{fault}, in {instance:?}"))?;
        }
        Ok(())
    }

    fn compare(&mut self, parts: &[&Part], pieces: &[Piece], depth: usize) -> Result<(), String> {
        let whole = length(pieces);
        let sum: u64 = parts.iter().map(|part| part.ns).sum();
        let own: u64 =
            parts.iter().filter(|part| part.kind == PartKind::Own).map(|part| part.ns).sum();
        let (ran, mut waits) = self.truth(pieces);
        // At the top, the spans inside an instance have parts of their own.
        if !self.agrees(sum, whole) || (depth > 0 && !self.has_gaps && ran != own) {
            return Err(format!("at depth {depth}, {own} of {sum} ns ran, not {ran} of {whole}"));
        }
        let mut stated = BTreeMap::<_, Vec<&Part>>::new();
        for part in parts.iter().filter(|part| part.ended_by.is_some()) {
            let ender = match part.ended_by {
                Some(WakerKind::Timeout) => Some(Ender::Timeout),
                _ => self.ender_called(part.waker.as_ref().unwrap()),
            };
            stated.entry(ender.unwrap()).or_default().push(part);
        }
        for (ender, parts) in stated {
            let pieces = waits.remove(&ender).unwrap_or_default();
            let sum = parts.iter().map(|part| part.ns).sum();
            if !self.agrees(sum, length(&pieces)) {
                return Err(format!("at depth {depth}, {sum} ns for {ender:?}, not {pieces:?}"));
            }
            self.links[depth.min(2)] += 1;
            if matches!(ender, Ender::Task(_)) {
                let chain: Vec<_> = parts.iter().flat_map(|part| &part.chain).collect();
                self.compare(&chain, &pieces, depth + 1)?;
            }
        }
        match waits.pop_first().filter(|_| !self.has_gaps) {
            Some(missed) => Err(format!("at depth {depth}, no part has {missed:?}")),
            None => Ok(()),
        }
    }

    fn agrees(&self, stated: u64, truth: u64) -> bool {
        stated == truth || (self.has_gaps && stated < truth)
    }

    /// For how long the tasks ran in their pieces, and by waker, the wakers' own pieces.
    fn truth(&self, pieces: &[Piece]) -> (u64, BTreeMap<Ender, Vec<Piece>>) {
        let (mut ran, mut waits) = (0, BTreeMap::<_, Vec<_>>::new());
        for (life, time) in pieces {
            let life = &self.lives.0[life.unwrap()];
            let overlap = |own: &Range<u64>| own.start.max(time.start)..own.end.min(time.end);
            ran += life.runnings.iter().map(|own| overlap(own).count() as u64).sum::<u64>();
            for (wait, waker) in life.waits.iter().filter(|(own, _)| !overlap(own).is_empty()) {
                waits.entry(waker.ender).or_default().push((waker.life, overlap(wait)));
                if let Some((id, life)) = waker.carrier.filter(|_| self.has_gaps) {
                    waits.entry(Ender::Task(id)).or_default().push((Some(life), overlap(wait)));
                }
            }
        }
        (ran, waits)
    }

    /// A label has the task's id, unless only one task has that name.
    fn ender_called(&self, label: &str) -> Option<Ender> {
        if let Some(number) = label.strip_prefix("interrupt ") {
            return number.parse().ok().map(Ender::Interrupt);
        } else if let Some((_, id)) = label.split_once("#0x") {
            return u64::from_str_radix(id, 16).ok().map(Ender::Task);
        }
        let context = self.run.contexts.iter().find(|context| context.name == label)?;
        Some(Ender::Task(context.id.unwrap_or(0)))
    }
}

fn length(pieces: &[Piece]) -> u64 {
    pieces.iter().map(|(_, time)| time.end - time.start).sum()
}
