//! The waterfall of a boot.

use super::Part;
pub use crate::trace::event::Certainty;
pub use crate::trace::facts::{Accumulated, Silence};
use serde::Serialize;

/// A boot as a whole.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Boot {
    /// From the start of the run to init, or to the end of the last stage. It is without prompts and unknown gaps.
    pub known_ns: u64,
    /// Whether `known_ns` is the whole boot's time exactly, roughly, or as a lower bound.
    pub certainty: Certainty,
    /// Whether Linux started init, or else every stage ended.
    pub has_ended: bool,
    /// It reached init, but no line says when.
    #[serde(skip)]
    pub(crate) is_end_untimed: bool,
    /// What ends the stage after init, in words.
    #[serde(skip)]
    pub(crate) last_landmark: Option<&'static str>,
    /// The time at a loader's prompt.
    pub prompt_ns: u64,
    /// How far a time that is only [`Certainty::About`] may be off.
    pub uncertainty_ns: u64,
    /// How its clocks were joined, and what would show more. The wording may change.
    pub notes: Vec<String>,
    /// The longest first.
    pub silences: Vec<Silence>,
    /// From U-Boot's report.
    pub accumulated: Vec<Accumulated>,
}

/// One stage of a boot, on one core.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stage {
    /// As the firmware gave it.
    pub name: String,
    /// The name of the core. From a log, it is `boot` for a program and `U-Boot` for a mark.
    pub core: String,
    /// Counted from the start of the run.
    pub start_ns: i64,
    /// Until its end, the core's next stage, or the end of the window.
    pub duration_ns: u64,
    /// How `duration_ns` relates to the stage's true length.
    pub certainty: Certainty,
    /// Since the core's stage before it ended, or the run started.
    pub gap_before_ns: u64,
    /// False if a clock starts again there, so that the gap may be longer.
    pub gap_is_known: bool,
    /// False if its end was not seen, or events were lost during it.
    pub complete: bool,
    /// Whether it is time at a loader's prompt.
    pub is_prompt: bool,
    /// The part of `duration_ns` that was spent at a loader's prompt.
    pub prompt_ns: u64,
    /// Whether it is user space, which [`Boot::known_ns`] leaves out.
    pub is_after_init: bool,
    /// The part that no span or shorter stage covers.
    pub self_ns: u64,
    /// The outermost spans and stages inside this stage, by name. Only those that cover the most time are listed.
    pub longest_inside: Vec<Part>,
}
