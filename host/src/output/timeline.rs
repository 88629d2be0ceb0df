//! Tracks and slices: what a trace is to a timeline viewer, whatever its syntax.

use super::Sink;
use crate::analysis::summary::Summary;
use crate::model::contexts::ContextId;
use crate::model::view::View;
use crate::trace::args::Args;
use crate::trace::catalog::{FrameId, NameId, SiteId};
use crate::trace::event::Nanos;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum TrackKind {
    /// Holds the other tracks of a core.
    Group,
    /// What the core was running.
    Activity,
    /// When it ran in user mode.
    UserMode,
    /// When it had its interrupts off.
    Masked,
    Stages,
    /// A context's spans; from 1 on, the extra tracks.
    Spans(ContextId, u32),
    /// When a task was ready or blocked.
    Waits(ContextId),
    /// When it had another's priority.
    Inheritance(ContextId),
    Samples(ContextId),
    Lock(u64),
    Counter(NameId),
    /// A counter of the items in it.
    Queue(u64),
}

impl TrackKind {
    pub(super) fn is_counter(self) -> bool {
        matches!(self, Self::Counter(_) | Self::Queue(_))
    }

    pub(super) fn context(self) -> Option<ContextId> {
        match self {
            Self::Spans(context, _)
            | Self::Waits(context)
            | Self::Inheritance(context)
            | Self::Samples(context) => Some(context),
            _ => None,
        }
    }

    /// Its place among the tracks of its core.
    pub(super) fn rank(self) -> i32 {
        match self {
            Self::Stages => -1,
            Self::Group | Self::Activity => 0,
            Self::UserMode => 1,
            Self::Masked => 2,
            Self::Spans(context, extra) => 5 * context.0 as i32 + 3 + i32::from(extra > 0),
            Self::Waits(context) => 5 * context.0 as i32 + 5,
            Self::Inheritance(context) => 5 * context.0 as i32 + 6,
            Self::Samples(context) => 5 * context.0 as i32 + 7,
            Self::Lock(_) => i32::MAX - 1,
            Self::Counter(_) | Self::Queue(_) => i32::MAX,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Track {
    /// From 1, and unique over all runs.
    pub(super) id: u32,
    pub(super) group: u32,
    pub(super) kind: TrackKind,
    /// Whose objects the ids in `kind` are.
    pub(super) device: u32,
    /// Whether its core is only a lane for a thread's events, of which no load is known.
    pub(super) is_of_a_lane: bool,
    /// Whether the context in `kind` is a task.
    pub(super) is_of_a_task: bool,
    /// No slice of its run begins much earlier.
    pub(super) since: Nanos,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Category {
    Span,
    /// Its name says so too, which keeps it out of any query by name.
    Incomplete,
    Activity,
    Instant,
    Sample,
    /// What a task or a mutex was waiting for, or had.
    State,
    /// One end of an arrow.
    WakeUp,
    /// A line of the console that has no time of its own. Only the report tells it from an instant.
    Untimed,
}

impl Category {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Span => "span",
            Self::Incomplete => "incomplete",
            Self::Activity => "activity",
            Self::Instant => "instant",
            Self::Sample => "sample",
            Self::State => "state",
            Self::WakeUp => "wake-up",
            Self::Untimed => "untimed",
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Slice<'a> {
    pub(super) track: Track,
    pub(super) category: Category,
    pub(super) name: &'a str,
    pub(super) begin: Nanos,
    pub(super) end: Nanos,
    pub(super) args: &'a Args,
    pub(super) origin: Origin,
}

/// What only some slices have.
#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    pub(super) site: Option<SiteId>,
    /// A span's net and self time.
    pub(super) times: Option<(Nanos, Nanos)>,
    /// For a stretch of a core's time, the track of what ran, if the timeline wants that.
    pub(super) runner: Option<Track>,
    pub(super) is_inner: bool,
    pub(super) arrow: Option<Arrow>,
    /// The track of the task that holds a lock, or that is woken, if the timeline wants that.
    pub(super) peer: Option<Track>,
    /// The id of the lock or the queue that a task waits for.
    pub(super) awaited: Option<u64>,
    /// From a wake-up until its task ran.
    pub(super) latency: Option<Nanos>,
    /// A sample's innermost frame.
    pub(super) frame: Option<FrameId>,
}

/// An end of the arrow with this id, from a waker to the task that it woke.
#[derive(Clone, Copy)]
pub(super) enum Arrow {
    Start(u64),
    End(u64),
}

impl<'a> Slice<'a> {
    pub(super) fn plain(
        track: Track,
        category: Category,
        name: &'a str,
        begin: Nanos,
        end: Nanos,
    ) -> Self {
        Self { track, category, name, begin, end, args: Args::NONE, origin: Origin::default() }
    }

    /// The ids of the flows and the arrows that start here.
    pub(super) fn starts(&self) -> impl Iterator<Item = u64> {
        let arrow = if let Some(Arrow::Start(id)) = self.origin.arrow { Some(id) } else { None };
        self.args.ids(NameId::FLOW_START).chain(arrow)
    }

    /// The ids of those that end here.
    pub(super) fn ends(&self) -> impl Iterator<Item = u64> {
        let arrow = if let Some(Arrow::End(id)) = self.origin.arrow { Some(id) } else { None };
        self.args.ids(NameId::FLOW_END).chain(arrow)
    }
}

/// A stretch that a reader may look for, if it is among the longest of its kind.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Moment {
    Fault,
    Trigger,
    Span(NameId),
    Activation(ContextId),
    /// The first instant of a name, which may be the only one.
    Instant(NameId),
    /// The first failed send or allocation, or timeout.
    Mishap,
}

/// One viewer's syntax.
pub(super) trait Timeline {
    /// In a report each context has a track, even with no span, and its worst instances are explained.
    const IS_REPORT: bool = false;

    /// Comes before the track's first use, and again if a better name turns up.
    fn track(&mut self, track: Track, name: &str);
    /// Writes a slice or an instant. If the slice is longer than zero, `end` comes for it too.
    fn begin(&mut self, view: &View, slice: Slice);
    fn end(&mut self, track: Track, time: Nanos);
    fn counter(&mut self, track: Track, name: &str, time: Nanos, value: &serde_json::Number);
    fn moment(&mut self, _moment: Moment, _begin: Nanos, _end: Nanos) {}
    /// A complete span or activation, in `context`. It is a moment too.
    fn instance(&mut self, _of: Moment, _context: ContextId, _begin: Nanos, _end: Nanos) {}
    /// Takes a track back, with all that is on it.
    fn withdraw(&mut self, _track: Track) {}
    /// `offset` was added to each of the run's times.
    fn end_run(&mut self, _offset: Nanos) {}
    fn finish(&mut self, summary: &Summary);
    fn sink(&mut self) -> &mut Sink;
}
