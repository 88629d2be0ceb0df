//! Compares each clock pair with the one before, to find a counter that has stopped, has the wrong rate, or may have
//! wrapped unseen. A pair is a reading of the core's own fine counter and of the shared reference at one moment.

use super::silences;
use crate::trace::event::Nanos;
use crate::trace::facts::WrapDoubt;

/// If the fine counter reads the same in this many pairs in a row while the reference moves, it has stopped.
const PAIRS_THAT_PROVE_A_STOP: u32 = 3;
/// No oscillator drifts by this share, so two pairs that disagree by more prove a wrong rate, however close together
/// they are.
const GROSS_DRIFT: f64 = 0.25;

/// One moment, by the core's own counter and by the reference.
#[derive(Clone, Copy, Default)]
pub(super) struct Pair {
    pub(super) own: Nanos,
    pub(super) reference: Nanos,
    /// The length of the reference's tick.
    pub(super) tick: f64,
    /// How far apart the two readings may really be: a tick of the reference, plus half the time that reading it
    /// took.
    pub(super) error: f64,
    /// After how long each clock wraps, if it does.
    pub(super) own_period: Option<Nanos>,
    pub(super) reference_period: Option<Nanos>,
}

#[derive(Default)]
pub(super) struct PairChecks {
    latest: Option<Pair>,
    /// The longest time between two events since the latest pair, while the core was awake.
    longest_silence: Nanos,
    /// While the fine counter stands still: since when by the reference, and for how many pairs.
    still: Option<(Nanos, u32)>,
    /// By the reference, when the fine counter was first proved to have stopped while the core ran.
    pub(super) stopped_at: Option<Nanos>,
    /// Whether the fine counter differed between any two pairs.
    pub(super) has_moved: bool,
    wrap_doubt: Option<WrapDoubt>,
    /// A long silence while the core was awake, between two pairs that show the counter to have lost a whole period.
    /// That may be a hang with interrupts masked, so nothing else clears this doubt: such a hang stops the heartbeat
    /// too, and the host's clock agrees with the reference either way.
    pub(super) possible_hang: Option<WrapDoubt>,
}

impl PairChecks {
    pub(super) fn note_silence(&mut self, length: Nanos) {
        self.longest_silence = self.longest_silence.max(length);
    }

    pub(super) fn forget_latest(&mut self) {
        self.latest = None;
    }

    /// Compares `pair` with the pair before. `has_paused` says that the core has slept or had a gap between them.
    /// Returns what the reference gained on the counter, as a share, if that is far too much for drift.
    pub(super) fn compare(&mut self, pair: Pair, has_paused: bool) -> Option<f64> {
        let Some(earlier) = self.latest.replace(pair) else {
            self.doubt_silence(pair.own_period);
            self.longest_silence = 0;
            return None;
        };
        let (counted, elapsed) = (pair.own - earlier.own, pair.reference - earlier.reference);
        self.follow_stillness(counted, elapsed, earlier.reference);
        let missed = elapsed - counted;
        let is_missed =
            |&period: &Nanos| period >= WrapDoubt::SHORT_PERIOD && missed > period - period / 100;
        if let Some(period_ns) = pair.own_period.filter(is_missed) {
            silences::note(
                &mut self.possible_hang,
                WrapDoubt { period_ns, length_ns: self.longest_silence },
            );
        }
        // If the counter is less than half a period behind the reference, it cannot have lost a wrap, so no silence
        // since the last pair is in doubt.
        self.doubt_silence(pair.own_period.filter(|period| missed > period / 2));
        self.longest_silence = 0;
        let tolerance = earlier.error + pair.error + counted as f64 * GROSS_DRIFT;
        let is_off = missed.abs() as f64 > tolerance;
        if let Some(period_ns) = pair.reference_period.filter(|_| has_paused && is_off) {
            silences::note(&mut self.wrap_doubt, WrapDoubt { period_ns, length_ns: missed.abs() });
        }
        (is_off && !has_paused && counted > 0).then(|| missed as f64 / counted as f64)
    }

    fn follow_stillness(&mut self, counted: Nanos, elapsed: Nanos, earlier: Nanos) {
        if counted != 0 {
            self.has_moved = true;
            self.still = None;
        } else if elapsed > 0 {
            let (since, pairs) = self.still.get_or_insert((earlier, 0));
            *pairs += 1;
            if *pairs >= PAIRS_THAT_PROVE_A_STOP {
                self.stopped_at.get_or_insert(*since);
            }
        }
    }

    fn doubt_silence(&mut self, period: Option<Nanos>) {
        if let Some(period_ns) = period.filter(|_| self.longest_silence > 0) {
            let silence = WrapDoubt { period_ns, length_ns: self.longest_silence };
            silences::note(&mut self.wrap_doubt, silence);
        }
    }

    /// The longest silence in which either clock may have wrapped unseen. It includes those after the last pair,
    /// which no reading of the reference can clear.
    pub(super) fn finish(&mut self, own_period: Option<Nanos>) -> Option<WrapDoubt> {
        self.doubt_silence(own_period);
        self.wrap_doubt
    }
}
