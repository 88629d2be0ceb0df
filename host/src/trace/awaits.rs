//! What a target's memory tells of its async tasks: at which `.await` each is parked.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// One async function that a task is in the middle of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Await {
    /// Its name. An async block has that of the function round it.
    pub function: String,
    /// `file:line` of the `.await` at which it has stopped.
    pub source: Option<String>,
    /// How many of the others await it. Two with one depth are branches, as of a `select`.
    pub depth: u32,
}

/// A task that has been spawned and has not finished.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Parked {
    #[serde(skip)]
    pub(crate) device: u32,
    pub(crate) task: u64,
    pub(crate) name: String,
    /// The outermost first.
    pub(crate) awaits: Vec<Await>,
    /// `file:line` of the innermost `.await` that is in the application's own code, and in no `select` or `join`.
    pub(crate) source: Option<String>,
    /// The futures at the end of those, in words.
    pub(crate) on: String,
    /// The statics that those futures point to.
    pub(crate) objects: Vec<String>,
    /// The locked mutexes whose guards are among its locals. It may have dropped such a guard.
    pub(crate) holds: Vec<String>,
    /// Whether it is in its executor's queue.
    pub(crate) is_ready: bool,
    /// All static data was searched, and none of it is this task's waker.
    pub(crate) lacks_waker: bool,
}

/// Why nothing is known of where Embassy's tasks are parked.
#[derive(Clone, Copy, Debug)]
pub(crate) enum AwaitsLack {
    DebugInformation,
    Ram,
}

/// Stretches of a target's memory, each with its address.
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
    /// The memory that it reads.
    fn wanted(&self) -> &[Range<u64>];
    /// `None` if `ram` does not hold the tasks, or is of another build.
    fn inspect(&self, ram: &Ram) -> Option<Vec<Parked>>;
}
