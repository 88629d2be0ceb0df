//! Moves one core's event times from its own counter onto the reference clock, by the clock pairs that it recorded. A
//! pair is a reading of both clocks at one moment.
//!
//! The mapping is piecewise linear. Events are held until the next *knot*, a pair at which a new piece begins. A pair
//! that agrees with the core's own counter, to within a tick of the reference, moves nothing: a coarse reference must
//! add no jitter to a fine counter. Otherwise, one of three things explains the difference:
//!
//! - The counter stood still. The time that it missed goes into the *pause*, a sleep or a gap, before the pair.
//! - The counter ran through its sleeps, and has drifted. The sleeps share the difference.
//! - The core never slept, and its counter has drifted. All times since the last knot are scaled.
//!
//! Where a pair was lost, several pauses share one difference, and nothing says how much belongs to each. The
//! difference then goes into the gap, and each of the sleeps becomes a gap too.

use super::pairs::{Pair, PairChecks};
use super::pauses::{Pause, Pauses};
use crate::trace::event::{Event, Kind, Nanos, Phase, limited};

/// Drift is corrected only over at least this many of the reference's ticks. Over fewer, the rounding of its readings
/// would distort durations by more than 0.02%.
const TICKS_BETWEEN_KNOTS: f64 = 10_000.0;
/// A counter that is further off than this has the wrong rate, and does not just drift.
const MAX_DRIFT: f64 = 0.01;
/// A counter has run through its sleeps only if it missed less than this share of them.
const MAX_SLEEP_GAIN: f64 = 0.1;

/// A moment by the core's own counter.
#[derive(Clone, Copy, Default)]
struct Moment {
    own: Nanos,
    /// How much of the counter's time so far passed while the core slept.
    asleep: Nanos,
}

/// One linear piece of the mapping from the core's own counter to the reference.
#[derive(Clone, Copy, Default)]
struct Mapping {
    knot: Moment,
    /// The reference's time at the knot.
    time: Nanos,
    /// How much the reference gains on the counter: `drift` as a share of all time since the knot, and `sleep_gain`
    /// as a share of the time asleep.
    drift: f64,
    sleep_gain: f64,
}

impl Mapping {
    fn through(knot: Moment, time: Nanos) -> Self {
        Self { knot, time, drift: 0.0, sleep_gain: 0.0 }
    }

    fn as_counted(self) -> Self {
        Self::through(self.knot, self.time)
    }

    fn map(&self, moment: Moment) -> Nanos {
        let (since, asleep) = (moment.own - self.knot.own, moment.asleep - self.knot.asleep);
        let gained = since as f64 * self.drift + asleep as f64 * self.sleep_gain;
        limited(i128::from(self.time) + i128::from(since) + i128::from(gained.round() as i64))
    }
}

/// A clock pair that is kept to test the mapping: its distance from the mapping shows how exact the mapped times are.
#[derive(Clone, Copy)]
struct Witness {
    moment: Moment,
    pair: Pair,
    is_awake: bool,
}

/// What aligning has shown of one core's counter.
#[derive(Clone, Copy, Default)]
pub(super) struct Accuracy {
    /// The furthest that a mapped time may be from the truth. `None` before the first pair.
    pub(super) uncertainty: Option<f64>,
    /// Whether some sleep had no pair of its own although no events were lost. The length of that sleep is then
    /// unknown.
    pub(super) has_unmeasured_sleep: bool,
    /// What the reference gained on the counter, as a share, the first time that this was too much to be drift.
    pub(super) wrong_rate: Option<f64>,
    has_stopped: bool,
    has_counted_sleep: bool,
    /// The most that one reading of the reference may be off.
    reading_error: f64,
    /// The furthest that the mapping has put a wake-up before the reference's reading, and after it.
    most_early: f64,
    most_late: f64,
}

impl Accuracy {
    /// How far off a duration may be if it includes a sleep. It is 0 if the counter itself measured the sleeps.
    pub(super) fn across_sleep(&self) -> f64 {
        match self.has_counted_sleep && !self.has_stopped {
            true => 0.0,
            false => self.reading_error + self.most_early + self.most_late,
        }
    }
}

#[derive(Default)]
pub(super) struct Aligner {
    pub(super) stops_in_sleep: bool,
    pub(super) has_other_cores: bool,
    pub(super) accuracy: Accuracy,
    pub(super) checks: PairChecks,
    /// `None` before the first pair.
    mapping: Option<Mapping>,
    /// The `error` of the pair at the knot.
    knot_error: f64,
    /// How far the mapping is from the pair at the knot. A difference within the tolerance is left, and not
    /// corrected.
    knot_miss: f64,
    /// The events that wait for the next knot, each with the `Moment::asleep` at its time.
    held: Vec<(Event, Nanos)>,
    latest: Option<Moment>,
    pauses: Pauses,
    witnesses: Vec<Witness>,
}

impl Aligner {
    pub(super) fn held(&self) -> usize {
        self.held.len() + self.witnesses.len()
    }

    pub(super) fn hold(&mut self, event: Event) {
        let asleep = self.advance_to(event.time).asleep;
        if self.stops_in_sleep {
            self.pauses.follow(&event.kind, self.held.len() + 1);
            self.accuracy.has_unmeasured_sleep |= self.pauses.has_hidden_sleep;
        }
        self.held.push((event, asleep));
    }

    fn advance_to(&mut self, own: Nanos) -> Moment {
        let latest = self.latest.unwrap_or(Moment { own, asleep: 0 });
        let step = (own - latest.own).max(0);
        let asleep = latest.asleep + if self.pauses.is_asleep() { step } else { 0 };
        if !self.pauses.is_pausing() {
            self.checks.note_silence(step);
        }
        self.latest = Some(Moment { own: latest.own + step, asleep });
        Moment { own, asleep }
    }

    pub(super) fn pair(&mut self, pair: Pair, aligned: &mut Vec<Event>) {
        let moment = self.advance_to(pair.own);
        let witness = Witness { moment, pair, is_awake: !self.pauses.is_pausing() };
        let wrong_rate = self.checks.compare(pair, !self.pauses.since_pair.is_empty());
        self.accuracy.wrong_rate = self.accuracy.wrong_rate.or(wrong_rate);
        self.accuracy.reading_error = self.accuracy.reading_error.max(pair.error);
        self.accuracy.has_counted_sleep |= moment.asleep as f64 * MAX_SLEEP_GAIN >= pair.tick;
        match self.mapping {
            None => self.begin_at(witness, aligned),
            Some(mapping) if self.must_pause_explain_miss(mapping, witness) => {
                self.restore_pause(mapping, witness, aligned)
            }
            Some(mapping) => {
                self.witnesses.push(witness);
                let elapsed = (pair.reference - mapping.time) as f64;
                if elapsed >= pair.tick * TICKS_BETWEEN_KNOTS && pair.error < elapsed * MAX_DRIFT {
                    self.take_out_drift(mapping, witness, aligned);
                }
            }
        }
        self.pauses.begin_again(self.held.len());
    }

    /// How far the two clocks may seem to differ since the knot through the errors of reading them alone.
    fn tolerance(&self, pair: Pair) -> f64 {
        self.knot_error + pair.error - pair.tick
    }

    /// Whether the core has paused since the last pair, and the clocks now differ by more than errors of reading and
    /// drift could explain. The counter must then have stood still in the pause.
    fn must_pause_explain_miss(
        &self,
        mapping: Mapping,
        Witness { moment, pair, .. }: Witness,
    ) -> bool {
        let missed = pair.reference - mapping.as_counted().map(moment);
        let (counted, asleep) =
            (moment.own - mapping.knot.own, moment.asleep - mapping.knot.asleep);
        let drift = (counted as f64 * MAX_DRIFT).min(asleep as f64 * MAX_SLEEP_GAIN);
        let explained = self.tolerance(pair) + self.knot_miss + drift;
        !self.pauses.since_pair.is_empty() && missed.abs() as f64 > explained
    }

    /// Starts the mapping at the core's first pair. A capture may begin in mid-run, and nothing measures the sleeps
    /// before that pair, so they become gaps.
    fn begin_at(&mut self, witness: Witness, aligned: &mut Vec<Event>) {
        let pauses = std::mem::take(&mut self.pauses.since_pair);
        let unplaced = 0..pauses.last().map_or(0, |last| last.position);
        // The reference rounds down, which must not put the run's first event before its start.
        let first = self.held.first().map_or(witness.pair.own, |(event, _)| event.time);
        let time = witness.pair.reference.max(witness.pair.own - first);
        self.turn_sleeps_into_gaps(&pauses, unplaced, witness.pair.own);
        self.set_knot(Mapping::through(witness.moment, time), witness, aligned);
    }

    /// Lengthens a pause by the time that the counter missed in it. Events before the pause keep the old mapping, and
    /// those after it are placed by the new pair.
    fn restore_pause(&mut self, mapping: Mapping, witness: Witness, aligned: &mut Vec<Event>) {
        let (mapping, Witness { moment, pair, .. }) = (mapping.as_counted(), witness);
        let pauses = std::mem::take(&mut self.pauses.since_pair);
        let gap = pauses.iter().position(|pause| pause.is_gap);
        let mut position = pauses[gap.unwrap_or(0)].position;
        match gap {
            Some(gap) => {
                let unplaced = pauses[0].position..pauses[pauses.len() - 1].position;
                self.turn_sleeps_into_gaps(&pauses, unplaced, pair.own);
                // `turn_sleeps_into_gaps` has inserted two events for each sleep before the gap.
                position += 2 * gap;
            }
            None => self.accuracy.has_unmeasured_sleep |= pauses.len() > 1,
        }
        let after = self.held.split_off(position.min(self.held.len()));
        let began = self.held.last().map_or(mapping.knot.own, |(event, _)| event.time);
        let ended = after.first().map_or(pair.own, |(event, _)| event.time);
        // The pair's time if the pause took no time at all. It cannot be earlier, whatever the reference says.
        let earliest = mapping.map(Moment { own: began, ..moment }) + (pair.own - ended);
        let (excess, elapsed) = (earliest - pair.reference, pair.reference - mapping.time);
        if excess as f64 > self.tolerance(pair) + elapsed as f64 * MAX_DRIFT {
            self.accuracy.wrong_rate.get_or_insert(-excess as f64 / (elapsed + excess) as f64);
        }
        self.accuracy.most_late = self.accuracy.most_late.max(excess as f64);
        // Only a sleep proves that the counter stops. Across a gap, the difference may be drift instead.
        self.accuracy.has_stopped |= gap.is_none();
        self.release(mapping, aligned);
        self.held = after;
        self.set_knot(Mapping::through(moment, pair.reference.max(earliest)), witness, aligned);
    }

    /// Makes a knot at `witness`, and releases the held events by the first mapping that fits it: the present one,
    /// the counter as it is, one that stretches only the sleeps, or one that scales all time.
    fn take_out_drift(&mut self, mapping: Mapping, witness: Witness, aligned: &mut Vec<Event>) {
        let Witness { moment, pair, .. } = witness;
        let (counted, tolerance) = (mapping.as_counted(), self.tolerance(pair));
        let miss_of = |mapping: Mapping| (pair.reference - mapping.map(moment)) as f64;
        let (missed, elapsed) = (miss_of(counted), (moment.own - mapping.knot.own) as f64);
        let asleep = (moment.asleep - mapping.knot.asleep) as f64;
        let fitted = if miss_of(mapping).abs() <= tolerance {
            mapping
        } else if missed.abs() <= tolerance || elapsed <= 0.0 {
            counted
        } else if missed.abs() <= asleep * MAX_SLEEP_GAIN {
            Mapping { sleep_gain: missed / asleep, ..counted }
        } else {
            Mapping { drift: missed / elapsed, ..counted }
        };
        if elapsed > 0.0 && missed.abs() > elapsed * MAX_DRIFT + tolerance {
            self.accuracy.wrong_rate.get_or_insert(missed / elapsed);
        }
        self.release(fitted, aligned);
        self.mapping = Some(Mapping { knot: moment, time: fitted.map(moment), ..fitted });
        self.knot_error = pair.error;
        self.knot_miss = miss_of(fitted).abs();
    }

    fn set_knot(&mut self, mapping: Mapping, witness: Witness, aligned: &mut Vec<Event>) {
        self.witnesses.push(witness);
        self.release(mapping, aligned);
        self.mapping = Some(mapping);
        self.knot_error = witness.pair.error;
        self.knot_miss = 0.0;
    }

    /// Makes a gap of each sleep among `pauses`. The held events with indices in `unplaced` lie between pauses of
    /// unknown length. Their times are right among themselves but not beside another core's, so they are marked
    /// `Phase::Unplaced` if there are other cores.
    fn turn_sleeps_into_gaps(
        &mut self,
        pauses: &[Pause],
        unplaced: std::ops::Range<usize>,
        now: Nanos,
    ) {
        let mut held = Vec::with_capacity(self.held.len() + 2 * pauses.len());
        let mut sleeps = pauses.iter().filter(|pause| !pause.is_gap).peekable();
        let mut rest = std::mem::take(&mut self.held).into_iter().enumerate().peekable();
        let has_other_cores = self.has_other_cores;
        let mut keep = |index: usize, mut event: Event, asleep: Nanos| {
            if let Kind::State { phase: phase @ Phase::Recording, .. } = &mut event.kind
                && has_other_cores
                && unplaced.contains(&index)
            {
                *phase = Phase::Unplaced;
            }
            held.push((event, asleep));
        };
        while let Some((index, (event, asleep))) = rest.next() {
            // A sleep that began before the held events has no event to follow, and so precedes the first.
            if let Some(sleep) = sleeps.next_if(|sleep| sleep.position == 0) {
                sleep.as_gap(&event, event.time).into_iter().for_each(|own| keep(0, own, asleep));
            }
            let end = rest.peek().map_or(now, |(_, (next, _))| next.time);
            let sleep = sleeps.next_if(|sleep| sleep.position == index + 1);
            let gap = sleep.map(|sleep| sleep.as_gap(&event, end.max(event.time)));
            keep(index, event, asleep);
            gap.into_iter().flatten().for_each(|own| keep(index + 1, own, asleep));
        }
        self.held = held;
    }

    /// Moves the held events to `aligned` with their times mapped, and measures the mapping's accuracy against the
    /// pairs that came meanwhile.
    fn release(&mut self, mapping: Mapping, aligned: &mut Vec<Event>) {
        let accuracy = &mut self.accuracy;
        for Witness { moment, pair, is_awake } in self.witnesses.drain(..) {
            let late = (mapping.map(moment) - pair.reference) as f64;
            let uncertainty = accuracy.uncertainty.get_or_insert_default();
            *uncertainty = uncertainty.max(late.abs() + pair.error);
            accuracy.has_stopped |= late.abs() > 2.0 * pair.error;
            if is_awake {
                // The reference rounds down, so the truth may well be up to a tick after what it read.
                accuracy.most_early = accuracy.most_early.max(-late);
                accuracy.most_late = accuracy.most_late.max(late - pair.error);
            }
        }
        let mapped = |(event, asleep): (Event, Nanos)| Event {
            time: mapping.map(Moment { own: event.time, asleep }),
            ..event
        };
        aligned.extend(self.held.drain(..).map(mapped));
    }

    /// Releases the held events without waiting for a pair: at the end of a run, when a boot stage changes the clock,
    /// or when too many are held.
    pub(super) fn release_all(&mut self, aligned: &mut Vec<Event>) {
        if let (Some(_), [first, ..]) = (self.mapping, self.pauses.that_have_ended())
            && self.accuracy.across_sleep() > 0.0
        {
            let (ended, unplaced) =
                (self.pauses.that_have_ended().to_vec(), first.position..usize::MAX);
            self.turn_sleeps_into_gaps(&ended, unplaced, self.latest.unwrap_or_default().own);
        }
        if let (Some(mapping), Some(&last)) = (self.mapping, self.witnesses.last()) {
            let rest = self.held.partition_point(|(event, _)| event.time <= last.pair.own);
            let rest = self.held.split_off(rest);
            self.take_out_slight_drift(mapping, last, aligned);
            self.held = rest;
        }
        self.release(self.mapping.unwrap_or_default(), aligned);
        self.pauses.forget_positions();
    }

    /// Corrects drift over a time that may be too short for a knot. Scaling would then distort durations, so the
    /// difference is corrected only if the sleeps can absorb it.
    fn take_out_slight_drift(&mut self, mapping: Mapping, last: Witness, aligned: &mut Vec<Event>) {
        let missed = last.pair.reference - mapping.as_counted().map(last.moment);
        let asleep = last.moment.asleep - mapping.knot.asleep;
        match missed.abs() as f64 <= asleep as f64 * MAX_SLEEP_GAIN {
            true => self.take_out_drift(mapping, last, aligned),
            false => self.release(mapping, aligned),
        }
    }

    /// Starts afresh, because the core goes on with another counter, or with one that has been reset.
    pub(super) fn forget_mapping(&mut self, aligned: &mut Vec<Event>) {
        self.release_all(aligned);
        self.checks.forget_latest();
        self.mapping = None;
        self.latest = None;
        self.pauses = Pauses::default();
    }
}
