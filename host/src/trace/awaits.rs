//! What a target's memory tells of its async tasks: at which `.await` each is parked.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// One async function that a task is in the middle of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Await {
    /// The function's name. An async block takes the name of the function that contains it.
    pub function: String,
    /// `file:line` of the `.await` at which it has stopped.
    pub source: Option<String>,
    /// How many async functions enclose this one. Two entries of the same depth are branches, as of a `select`.
    pub depth: u32,
}

/// A task that has been spawned and has not finished.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Parked {
    #[serde(skip)]
    pub(crate) device: u32,
    pub(crate) task: u64,
    pub(crate) name: String,
    /// The async functions that the task is in the middle of, the outermost first.
    pub(crate) awaits: Vec<Await>,
    /// `file:line` of the innermost `.await` that is in the application's own code, and in no `select` or `join`.
    pub(crate) source: Option<String>,
    /// What the task waits on, in words: the innermost futures of `awaits`.
    pub(crate) on: String,
    /// The static variables that those innermost futures point to.
    pub(crate) objects: Vec<String>,
    /// The locked mutexes whose guards are among the task's locals. This is only a hint: a guard that has been
    /// dropped can still be in memory.
    pub(crate) holds: Vec<String>,
    /// Whether the task is in its executor's run queue.
    pub(crate) is_ready: bool,
    /// Whether a search of all static data found no waker for this task.
    pub(crate) lacks_waker: bool,
}

/// Why nothing is known of where Embassy's tasks are parked.
#[derive(Clone, Copy, Debug)]
pub(crate) enum AwaitsLack {
    DebugInformation,
    Ram,
}

/// Copies of parts of a target's memory, each with its start address.
#[derive(Default)]
pub(crate) struct Ram(pub(crate) Vec<(u64, Vec<u8>)>);

impl Ram {
    pub(crate) fn bytes(&self, address: u64, length: u64) -> Option<&[u8]> {
        self.0.iter().find_map(|(start, bytes)| {
            let offset = usize::try_from(address.checked_sub(*start)?).ok()?;
            bytes.get(offset..)?.get(..usize::try_from(length).ok()?)
        })
    }
}

/// Finds the parked tasks of one build of the firmware.
pub(crate) trait Inspector: Send + Sync {
    /// The address ranges that the caller must copy into the `Ram` for `inspect`.
    fn wanted(&self) -> &[Range<u64>];
    /// `None` if `ram` does not hold the tasks, or is of another build.
    fn inspect(&self, ram: &Ram) -> Option<Vec<Parked>>;
}
