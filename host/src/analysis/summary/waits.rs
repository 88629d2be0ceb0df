//! Who wakes whom, what wakes the chip, and what each task is doing at the end.

use super::{Distribution, Spread};
pub use crate::trace::awaits::Await;
use serde::Serialize;

/// The wake-ups of one task by one waker, through one object.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Waking {
    /// The task or the interrupt that recorded them, as `cc#17` if several tasks have the name.
    /// `None` for a handler that is not traced.
    pub waker: Option<String>,
    /// As in `contexts`.
    pub waker_id: Option<u64>,
    /// The one that was woken, named in the same way.
    pub task: String,
    /// As in `contexts`.
    pub task_id: Option<u64>,
    /// What it waited for, if the scheduler says.
    pub through: Option<String>,
    /// How many there were.
    pub count: u64,
    /// How many of them ended a delay, or a wait whose time had run out.
    pub timeouts: u64,
    /// From being woken to running.
    pub latency: Option<Spread>,
    /// The context ids of the waker and of the task.
    #[serde(skip)]
    pub(crate) indices: (Option<u32>, u32),
}

/// The times that one cause woke a core.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct WakeUpCause {
    /// The handler that ended the sleep, or `no handler`.
    pub name: String,
    /// On all cores.
    pub count: u64,
    /// `count` for each second of the known time.
    pub per_second: f64,
    /// The total time from each of these wake-ups to the next sleep, whatever ran.
    pub awake_ns: u64,
    /// The longest of those times.
    pub max_awake_ns: u64,
    /// The sleeps that it ended.
    pub sleep: Option<Distribution>,
    /// The beginning and the end of that longest time awake.
    #[serde(skip)]
    pub(crate) longest_ns: [i64; 2],
    #[serde(skip)]
    pub(crate) has_handler: bool,
}

/// What a task is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum State {
    /// It has a core, though a handler may be running on top of it.
    Running,
    /// It could run, and has no core.
    Ready,
    /// It waits to be woken.
    Blocked,
    /// It waits to be resumed.
    Suspended,
    /// A gap hides what it did last, or the scheduler does not tell.
    Unknown,
}

impl State {
    /// As JSON and the tables spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Ready => "ready",
            Self::Blocked => "blocked",
            Self::Suspended => "suspended",
            Self::Unknown => "unknown",
        }
    }
}

/// A task at the end of the window, or a handler that is then under way.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TaskAtEnd {
    /// As in `contexts`.
    pub name: String,
    /// As in `contexts`.
    pub id: Option<u64>,
    /// What it is doing.
    pub state: State,
    /// When it entered that state. `None` if the capture does not hold that.
    pub since_ns: Option<i64>,
    /// For how long it has been in that state.
    pub for_ns: Option<u64>,
    /// What it waits, awaits or spins for. Empty if that is nothing, or is not known.
    pub on: String,
    /// Who holds that, if it is a lock. It reads `a or b` where the memory does not say which.
    pub behind: Option<String>,
    /// The locks that it holds.
    pub holds: Vec<String>,
    /// The async mutexes that either it or another task holds.
    pub may_hold: Vec<String>,
    /// Its open spans, the outermost first.
    pub spans: Vec<String>,
    /// `file:line` of the innermost `.await` in the application's own code.
    pub source: Option<String>,
    /// Each async function that it is in the middle of, the outermost first.
    pub awaits: Vec<Await>,
    /// It has awaited for long, and no static variable holds its waker.
    pub has_lost_waker: bool,
    /// Its name, as `cc#17` if several tasks have that.
    #[serde(skip)]
    pub(crate) label: String,
    /// The model's number for it.
    #[serde(skip)]
    pub(crate) index: Option<u32>,
}
