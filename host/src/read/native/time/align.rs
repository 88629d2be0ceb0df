//! Puts one core's times on the reference clock, from the pairs that it recorded.
//!
//! Events wait for the next *knot*, a pair that the mapping passes through. If the core slept in
//! between, on a counter that stops, what the counter missed goes into that sleep and durations stay
//! as counted. Otherwise the stretch is scaled, which takes out offset and drift.

use crate::trace::event::{Event, Kind, Nanos, limited};

/// Scaling by a shorter stretch of the reference's ticks would bend durations by over 0.02%.
const TICKS_BETWEEN_KNOTS: f64 = 10_000.0;
/// A counter that is further off than this has the wrong rate, and does not just drift.
const MAX_DRIFT: f64 = 0.01;

/// One moment, by the core's own counter and by the reference.
#[derive(Clone, Copy, Default)]
pub(super) struct Pair {
    pub(super) own: Nanos,
    pub(super) reference: Nanos,
    /// The length of the reference's tick.
    pub(super) tick: f64,
    /// How far the two readings may be apart.
    pub(super) error: f64,
}

#[derive(Default)]
pub(super) struct Aligner {
    pub(super) stops_in_sleep: bool,
    knot: Option<Pair>,
    /// The reference gains so much on the counter, as a fraction.
    drift: f64,
    held: Vec<Event>,
    /// How many held events came before the first sleep or gap.
    before_sleep: Option<usize>,
    is_idle: bool,
    depth: u8,
    was_asleep: bool,
    is_in_poll: bool,
    /// Among the held events.
    wake_ups: u32,
    /// Whether several sleeps have shared one pair, or had none. How long each was is then unknown.
    pub(super) has_unmeasured_sleep: bool,
    /// Pairs since the knot, which test the mapping.
    witnesses: Vec<Pair>,
    /// The furthest that a mapped pair may be from the truth.
    pub(super) uncertainty: f64,
    /// The drift, if it was ever too large.
    pub(super) wrong_rate: Option<f64>,
}

impl Aligner {
    pub(super) fn held(&self) -> usize {
        self.held.len() + self.witnesses.len()
    }

    pub(super) fn hold(&mut self, event: Event) {
        match event.kind {
            Kind::Idle(idle) => self.is_idle = idle,
            Kind::State { idle, depth, .. } => {
                self.is_idle = idle;
                self.depth = depth;
            }
            Kind::TaskSwitch { is_now: true, .. } => {
                self.is_idle = false;
                self.depth = 0;
            }
            Kind::TaskSwitch { .. } => self.is_idle = false,
            Kind::Enter { depth, .. } | Kind::TaskEnter { depth, .. } | Kind::Exit { depth } => {
                self.depth = depth
            }
            _ => {}
        }
        self.is_in_poll =
            matches!(event.kind, Kind::TaskEnter { .. }) || (self.is_in_poll && self.depth > 0);
        // A poll that a deferred switch has left still counts for the recorder, which then misses the sleep.
        self.has_unmeasured_sleep |=
            self.stops_in_sleep && self.is_in_poll && matches!(event.kind, Kind::Idle(true));
        let is_asleep = self.is_idle && self.depth == 0;
        let may_sleep = match event.kind {
            Kind::Idle(_) | Kind::State { .. } | Kind::Exit { .. } => is_asleep,
            Kind::Gap { .. } | Kind::StageEnd => true,
            _ => false,
        };
        self.wake_ups +=
            u32::from(std::mem::replace(&mut self.was_asleep, is_asleep) && !is_asleep);
        self.held.push(event);
        if may_sleep && self.stops_in_sleep {
            self.before_sleep.get_or_insert(self.held.len());
        }
    }

    pub(super) fn pair(&mut self, pair: Pair, aligned: &mut Vec<Event>) {
        self.fit(pair, aligned);
        // A pair from an idle hook is followed by more sleep, with no event to say so.
        if self.was_asleep && self.stops_in_sleep {
            self.before_sleep.get_or_insert(self.held.len());
        }
    }

    fn fit(&mut self, pair: Pair, aligned: &mut Vec<Event>) {
        self.uncertainty = self.uncertainty.max(pair.error);
        let Some(knot) = self.knot else {
            self.knot = Some(pair);
            return self.release(aligned);
        };
        let (own, reference) =
            ((pair.own - knot.own) as f64, (pair.reference - knot.reference) as f64);
        if let Some(count) = self.before_sleep {
            let (asleep, awake) = (
                self.held[..count].last().map_or(knot.own, |event| event.time),
                self.held.get(count).map_or(pair.own, |event| event.time),
            );
            // A coarse reference can ask for a sleep that is shorter than nothing.
            let earliest = self.map(asleep) + (pair.own - awake);
            let is_measured =
                self.wake_ups <= 1 || reference - own <= knot.error + pair.error + own * MAX_DRIFT;
            self.has_unmeasured_sleep |= !is_measured;
            self.wake_ups = 0;
            let after = self.held.split_off(count);
            self.release(aligned);
            self.held = after;
            self.drift = 0.0;
            self.knot = Some(Pair { reference: pair.reference.max(earliest), ..pair });
            self.witnesses.push(pair);
            self.release(aligned);
        } else if own > 0.0
            && reference >= pair.tick * TICKS_BETWEEN_KNOTS
            && pair.error < reference * MAX_DRIFT
        {
            self.drift = reference / own - 1.0;
            if (reference - own).abs() > reference * MAX_DRIFT + knot.error + pair.error {
                self.wrong_rate.get_or_insert(self.drift);
            }
            self.release(aligned);
            self.knot = Some(pair);
        } else {
            self.witnesses.push(pair);
        }
    }

    /// Maps what is held by the latest knot and drift.
    pub(super) fn release(&mut self, aligned: &mut Vec<Event>) {
        for pair in std::mem::take(&mut self.witnesses) {
            self.uncertainty = self
                .uncertainty
                .max(self.map(pair.own).abs_diff(pair.reference) as f64 + pair.error);
        }
        let held = std::mem::take(&mut self.held);
        aligned.extend(held.into_iter().map(|event| Event { time: self.map(event.time), ..event }));
        self.before_sleep = None;
        // The end of a capture may come between a wake-up and its pair.
        self.has_unmeasured_sleep |= self.stops_in_sleep && std::mem::take(&mut self.wake_ups) > 1;
    }

    pub(super) fn has_pairs(&self) -> bool {
        self.knot.is_some()
    }

    fn map(&self, own: Nanos) -> Nanos {
        let knot = self.knot.unwrap_or_default();
        let since = own - knot.own;
        limited(
            i128::from(knot.reference)
                + i128::from(since)
                + (since as f64 * self.drift).round() as i64 as i128,
        )
    }
}
