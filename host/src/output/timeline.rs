//! The interface between the slicer, which lays a trace out, and the writers of the timeline formats: Perfetto,
//! Chrome's JSON and the HTML report.
//!
//! A *track* is one row of a timeline. A *slice* is a named interval on a track, or an instant if its length is zero.
//! All times here are on one axis, on which the runs of a capture follow each other.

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
    /// When the core ran in user mode.
    UserMode,
    /// When the core had its interrupts off.
    Masked,
    Stages,
    /// A context's spans. Number 0 is its main track. Numbers from 1 on are extra tracks, for spans that may overlap
    /// others without nesting.
    Spans(ContextId, u32),
    /// When a task was ready or blocked.
    Waits(ContextId),
    /// When a task had inherited another task's priority.
    Inheritance(ContextId),
    Samples(ContextId),
    Lock(u64),
    Counter(NameId),
    /// The number of items in the queue with this id, drawn as a counter.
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

    /// The key by which a core's tracks are sorted from the top down. It keeps the tracks of one context together.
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
    /// The device of the track's core. The id of a lock or a queue in `kind` is unique only within one device.
    pub(super) device: u32,
    /// Whether the track's core is a lane: a row for the events of threads, which is not a CPU and has no known load.
    pub(super) is_of_a_lane: bool,
    /// Whether the context in `kind` is a task.
    pub(super) is_of_a_task: bool,
    /// When the track's run begins, or the time window if that begins later. A slice may begin slightly earlier.
    pub(super) since: Nanos,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Category {
    Span,
    /// A span of which a part was not seen. Its name gets the suffix ` (incomplete)`, so that a viewer's query by name
    /// does not mix its length with those of the complete spans.
    Incomplete,
    Activity,
    Instant,
    Sample,
    /// A time for which a task, a lock or a core was in some state, such as blocked, held or with interrupts off.
    State,
    /// An instant that marks a wake-up. The report has one for each wake-up, and other formats one at each end of an
    /// arrow.
    WakeUp,
    /// A line of the console that has no timestamp of its own. Only the report gets this category. Other formats get
    /// such a line as an `Instant`.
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

/// The optional facts about a slice: where it came from, and which other tracks it is linked to.
#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    pub(super) site: Option<SiteId>,
    /// A span's net time, in which its context ran, and its self time, which also leaves out the spans inside it.
    pub(super) times: Option<(Nanos, Nanos)>,
    /// For a slice that shows what a core was running, the track of the task or the handler that ran. Only the report
    /// gets this.
    pub(super) runner: Option<Track>,
    /// Whether this is a span that is nested in another span, whose slice already covers the same time.
    pub(super) is_inner: bool,
    pub(super) arrow: Option<Arrow>,
    /// The track of the task that holds the lock, or that is woken. Only the report gets this.
    pub(super) peer: Option<Track>,
    /// The id of the lock or the queue that a task waits for.
    pub(super) awaited: Option<u64>,
    /// For a wake-up, how long it took until the woken task ran.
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

    /// The ids of the flows and the arrows that end here.
    pub(super) fn ends(&self) -> impl Iterator<Item = u64> {
        let arrow = if let Some(Arrow::End(id)) = self.origin.arrow { Some(id) } else { None };
        self.args.ids(NameId::FLOW_END).chain(arrow)
    }
}

/// A kind of interval or instant that a reader is likely to look for. When the report has to drop slices, it keeps
/// those around the longest few of each kind.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Moment {
    Fault,
    Trigger,
    Span(NameId),
    Activation(ContextId),
    /// An instant with this name. The first few are kept, so that an instant which occurs only once is not lost.
    Instant(NameId),
    /// A failed send or allocation, a timeout or a missed cycle. The first few are kept.
    Mishap,
}

/// Writes tracks and slices in the format of one viewer.
pub(super) trait Timeline {
    /// Whether this is the HTML report. If so, the slicer gives a track to every context that runs, even if it has no
    /// span, and adds the slices of `slicer/report.rs`. It also asks the analysis to explain the worst instances of
    /// every span, task and handler.
    const IS_REPORT: bool = false;

    /// Declares a track before its first use. It is called again at the end of the run if the track's name has changed.
    fn track(&mut self, track: Track, name: &str);
    /// Writes a slice or an instant. If the slice is longer than zero, `end` is called for it too, though possibly
    /// before `begin`: the slicer may hold a span's `begin` back until its parent has been written.
    fn begin(&mut self, view: &View, slice: Slice);
    fn end(&mut self, track: Track, time: Nanos);
    fn counter(&mut self, track: Track, name: &str, time: Nanos, value: &serde_json::Number);
    fn moment(&mut self, _moment: Moment, _begin: Nanos, _end: Nanos) {}
    /// Reports a complete span or activation in `context`. The slicer does not also call `moment` for it, so a timeline
    /// that keeps moments must note it here.
    fn instance(&mut self, _of: Moment, _context: ContextId, _begin: Nanos, _end: Nanos) {}
    /// Removes a track that was already declared, with all its slices.
    fn withdraw(&mut self, _track: Track) {}
    /// Ends the current run. `offset` is what was added to each of its times to put it on the common axis.
    fn end_run(&mut self, _offset: Nanos) {}
    fn finish(&mut self, summary: &Summary);
    fn sink(&mut self) -> &mut Sink;
}
