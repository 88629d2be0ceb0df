//! Warnings about a capture. Each has a code that scripts rely on, so a code's name must never change.

use serde::Serialize;

/// Something that the reader of a result should know, and what to do about it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// A stable name, such as `clock_stuck`. `docs/decode.md` lists them.
    pub code: &'static str,
    /// For people; its wording may change.
    pub message: String,
    /// How often it happened. The message describes the first occurrence.
    pub count: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Code {
    name: &'static str,
    /// Whether the warning leaves the result in doubt, so that `check` and `diff` cannot report a pass.
    inconclusive: bool,
}

impl Code {
    pub(crate) const BROKEN_GZIP: Self = Self::doubt("broken_gzip");
    pub(crate) const CLOCK_BACKWARDS: Self = Self::doubt("clock_backwards");
    pub(crate) const CLOCK_JUMPED: Self = Self::doubt("clock_jumped");
    pub(crate) const CLOCK_RATE: Self = Self::doubt("clock_rate");
    pub(crate) const CLOCK_SKEW: Self = Self::doubt("clock_skew");
    pub(crate) const CLOCK_STOPPED: Self = Self::doubt("clock_stopped");
    pub(crate) const CLOCK_STUCK: Self = Self::doubt("clock_stuck");
    pub(crate) const CORES_MIXED: Self = Self::doubt("cores_mixed");
    pub(crate) const CUT_SHORT: Self = Self::doubt("cut_short");
    pub(crate) const DAMAGED: Self = Self::doubt("damaged");
    pub(crate) const EMPTY_WINDOW: Self = Self::doubt("empty_window");
    pub(crate) const ENDS_IN_WORK: Self = Self::doubt("ends_in_work");
    pub(crate) const FELL_SILENT: Self = Self::doubt("fell_silent");
    pub(crate) const EXPORTED_LOSS: Self = Self::doubt("exported_loss");
    pub(crate) const HALTED: Self = Self::doubt("halted");
    pub(crate) const VECTORS_REPLACED: Self = Self::doubt("vectors_replaced");
    pub(crate) const LINK_LOST: Self = Self::doubt("link_lost");
    pub(crate) const MANGLED: Self = Self::doubt("mangled");
    pub(crate) const OUT_OF_ORDER: Self = Self::doubt("cores_out_of_order");
    pub(crate) const MISSING_HOOK: Self = Self::doubt("missing_hook");
    pub(crate) const TOO_MANY_FLOWS: Self = Self::doubt("too_many_flows");
    pub(crate) const NO_MATCH: Self = Self::doubt("no_match");
    pub(crate) const NO_RING: Self = Self::doubt("no_ring");
    pub(crate) const NO_SETUP: Self = Self::doubt("no_setup");
    pub(crate) const OTHER_VERSION: Self = Self::doubt("other_version");
    pub(crate) const PARTIAL_IMAGE: Self = Self::doubt("partial_image");
    pub(crate) const TOO_DEEP: Self = Self::doubt("too_deep");
    pub(crate) const TRUNCATED: Self = Self::doubt("truncated");
    pub(crate) const UNREADABLE: Self = Self::doubt("unreadable_events");
    pub(crate) const WRAPS_UNSEEN: Self = Self::doubt("clock_may_have_wrapped");

    // These losses are only notes. What makes a result inconclusive is the gap that a loss leaves, and only if that
    // gap falls between `--from` and `--to`.
    pub(crate) const ABANDONED: Self = Self::note("abandoned");
    pub(crate) const DROPPED: Self = Self::note("dropped");
    pub(crate) const IN_TRANSIT: Self = Self::note("in_transit");
    pub(crate) const LATE_START: Self = Self::note("late_start");
    pub(crate) const STALLED: Self = Self::note("stalled");

    pub(crate) const CLASSES_OFF: Self = Self::note("classes_off");
    pub(crate) const COUNTER_UNAVAILABLE: Self = Self::note("counter_unavailable");
    pub(crate) const DEVICES_UNALIGNED: Self = Self::note("devices_not_aligned");
    pub(crate) const INVALID_TEXT: Self = Self::note("invalid_text");
    pub(crate) const LEFT_OUT: Self = Self::note("left_out");
    pub(crate) const LOSS_UNKNOWN: Self = Self::note("loss_unknown");
    pub(crate) const NEWLINES: Self = Self::note("newlines_translated");
    pub(crate) const NO_IDLE: Self = Self::note("no_idle");
    pub(crate) const NO_LOG_STRINGS: Self = Self::note("no_log_strings");
    pub(crate) const NO_NAMES: Self = Self::note("no_names");
    pub(crate) const NOT_CLOSED: Self = Self::note("not_closed");
    pub(crate) const NOT_RECORDED: Self = Self::note("not_recorded");
    pub(crate) const OTHER_BUILD: Self = Self::note("other_build");
    pub(crate) const OVERHEAD: Self = Self::note("overhead");
    pub(crate) const REPEATED: Self = Self::note("repeated_packets");
    pub(crate) const SAMPLED: Self = Self::note("sampled");
    pub(crate) const SLOW_CLOCK: Self = Self::note("slow_clock");
    pub(crate) const STOPS_IN_SLEEP: Self = Self::note("clock_stops_in_sleep");
    pub(crate) const TOO_MANY_WINDOWS: Self = Self::note("too_many_windows");
    pub(crate) const UNALIGNED: Self = Self::note("cores_not_aligned");
    pub(crate) const UNKNOWN_RECORDS: Self = Self::note("unknown_records");
    pub(crate) const UNUSED_ELF: Self = Self::note("unused_elf");
    pub(crate) const WORK_WHILE_IDLE: Self = Self::note("work_while_idle");

    pub(crate) fn is_of(self, warning: &Warning) -> bool {
        warning.code == self.name
    }

    pub(crate) fn is_among(self, warnings: &[Warning]) -> bool {
        warnings.iter().any(|warning| self.is_of(warning))
    }

    const fn doubt(name: &'static str) -> Self {
        Self { name, inconclusive: true }
    }

    const fn note(name: &'static str) -> Self {
        Self { name, inconclusive: false }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Warnings(Vec<(Code, Warning)>);

impl Warnings {
    #[cold]
    pub(crate) fn add(&mut self, code: Code, message: impl FnOnce() -> String) {
        match self.0.iter_mut().find(|(known, _)| *known == code) {
            Some((_, warning)) => warning.count += 1,
            None => self.0.push((code, Warning { code: code.name, message: message(), count: 1 })),
        }
    }

    pub(crate) fn absorb(&mut self, later: Self) {
        for (code, warning) in later.0 {
            match self.0.iter_mut().find(|(known, _)| *known == code) {
                Some((_, known)) => known.count += warning.count,
                None => self.0.push((code, warning)),
            }
        }
    }

    pub(crate) fn are_inconclusive(&self) -> bool {
        self.0.iter().any(|(code, _)| code.inconclusive)
    }

    /// The gravest first, in an order that does not depend on how the input was cut into chunks.
    pub(crate) fn to_vec(&self) -> Vec<Warning> {
        let mut warnings = self.0.clone();
        warnings.sort_by_key(|(code, _)| (!code.inconclusive, code.name));
        warnings.into_iter().map(|(_, warning)| warning).collect()
    }
}
