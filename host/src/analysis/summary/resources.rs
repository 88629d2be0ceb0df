//! Locks, queues, counters, the heap and the stacks.

use super::{Distribution, Spread};
use serde::Serialize;

/// All mutexes or spinlocks of one name. Only complete waits and holds are in the times.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Lock {
    /// As the firmware gave it, or its kind and its id.
    pub name: String,
    /// `mutex` or `spinlock`.
    pub kind: &'static str,
    /// How often it was taken.
    pub count: u64,
    /// How often it was waited for.
    pub contended: u64,
    /// The waits whose time ran out.
    pub timeouts: u64,
    /// The sum of the waits.
    pub wait_ns: u64,
    /// The longest.
    pub max_wait_ns: u64,
    /// The most that an incomplete wait is known to have lasted.
    pub unfinished_wait_ns: u64,
    /// The sum of the times for which it was held.
    pub hold_ns: u64,
    /// The longest.
    pub max_hold_ns: u64,
    /// As `unfinished_wait_ns`.
    pub unfinished_hold_ns: u64,
    /// How far a wait or a hold may be off, if a paired clock's reference measured a sleep in one.
    pub uncertainty_ns: u64,
    /// The beginning and the end of its longest wait or, with none, of its longest hold.
    pub worst_ns: Option<[i64; 2]>,
    /// The longest wait first.
    pub waiters: Vec<LockWaiter>,
    /// The longest total wait first, and then the longest total hold. Empty if no caller was recorded.
    pub callers: Vec<LockCaller>,
    /// Each lock of this name, in the same order. Empty if there is only one, or if there are over a thousand.
    pub instances: Vec<LockInstance>,
}

/// The waits for a lock and its holds, from one line.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LockCaller {
    /// The function that took the lock.
    pub name: String,
    /// `file:line` of that call.
    pub source: Option<String>,
    #[serde(flatten)]
    #[allow(missing_docs, reason = "its type says what it is")]
    pub usage: LockUsage,
}

/// One of the locks of a name.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LockInstance {
    /// The firmware's number for it.
    pub id: u64,
    #[serde(flatten)]
    #[allow(missing_docs, reason = "its type says what it is")]
    pub usage: LockUsage,
}

/// The share of a [`Lock`]'s use that falls to one caller or to one instance. Each field means what it does in `Lock`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is as in a lock")]
pub struct LockUsage {
    pub count: u64,
    pub contended: u64,
    pub wait_ns: u64,
    pub max_wait_ns: u64,
    pub unfinished_wait_ns: u64,
    pub hold_ns: u64,
    pub max_hold_ns: u64,
    pub unfinished_hold_ns: u64,
    pub worst_ns: Option<[i64; 2]>,
}

/// The waits of one task for one lock, behind one holder. Incomplete ones count with what is known of them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LockWaiter {
    /// The task or interrupt that waited.
    pub name: String,
    /// Who held the lock when the wait began, if that is known.
    pub behind: Option<String>,
    /// How many waits there were.
    pub count: u64,
    /// Their sum.
    pub wait_ns: u64,
    /// The longest.
    pub max_wait_ns: u64,
    /// When that began.
    pub start_ns: i64,
    /// Whether all of them are complete.
    pub complete: bool,
}

/// All queues, semaphores, stream buffers or event groups of one name.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Queue {
    /// As the firmware gave it, or its kind and its id.
    pub name: String,
    /// The kind of object, such as `semaphore`. It is `queue` if the capture does not hold the object's creation.
    pub kind: &'static str,
    /// In items, or for a stream buffer in bytes. `None` if the capture does not hold its making.
    pub capacity: Option<u32>,
    /// Its highest level. `None` if the trace tells of no level.
    pub peak: Option<u32>,
    /// For an event group, how often bits were set.
    pub sends: u64,
    /// The items that were taken out.
    pub receives: u64,
    /// The items that found no room.
    pub failed_sends: u64,
    /// The waits whose time ran out.
    pub timeouts: u64,
    /// When its first send failed or, with none, when it first reached its peak.
    pub worst_ns: i64,
    /// When its last send failed.
    pub last_failure_ns: Option<i64>,
    /// The failed sends that their sender did not try again at once.
    #[serde(skip)]
    pub(crate) sends_given_up: u64,
    /// The most failed sends first.
    pub users: Vec<QueueUser>,
    /// From an item's sending to its receiving, taken as first in and first out. `None` if no level is told.
    pub wait: Option<Distribution>,
    /// The longest wait first.
    pub routes: Vec<QueueRoute>,
    /// How far a time in `wait` may be off. `None` if one of them includes a sleep in which the clock stood still.
    #[serde(skip)]
    pub(crate) wait_uncertainty_ns: Option<u64>,
}

/// The items that went through a queue from one task or interrupt to another.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct QueueRoute {
    /// Empty for those that there was no room to tell apart, and then so is `receiver`.
    pub sender: String,
    /// Who took them out.
    pub receiver: String,
    /// Their times in the queue.
    pub wait: Spread,
    /// When the one that waited longest was sent.
    pub start_ns: i64,
}

/// What one task or interrupt did with a queue.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is as in a queue")]
pub struct QueueUser {
    pub name: String,
    pub sends: u64,
    pub receives: u64,
    pub failed_sends: u64,
    pub timeouts: u64,
}

/// The values of the counters of one name.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is what its name says")]
pub struct Counter {
    pub name: String,
    pub count: u64,
    pub min: serde_json::Number,
    pub max: serde_json::Number,
    pub last: serde_json::Number,
}

/// What was allocated in the window. Blocks from before it count as live, and towards the peak.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Heap {
    /// The most bytes that were live at once.
    pub peak_bytes: u64,
    /// Those that are still live at the end.
    pub live_bytes: u64,
    /// Whether no event is missing. Otherwise a block may have been allocated or freed unseen.
    pub complete: bool,
    /// The most live bytes first.
    pub users: Vec<HeapUse>,
}

/// What one task allocated at one place.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HeapUse {
    /// The task or interrupt.
    pub context: String,
    /// The function that called the allocator, or else the innermost span. Empty if neither is known.
    pub caller: String,
    /// `file:line` of that call.
    pub source: Option<String>,
    /// Those that succeeded.
    pub allocations: u64,
    /// Those that failed.
    pub failed: u64,
    /// The total size of the allocations that succeeded.
    pub bytes: u64,
    /// Not yet freed at the end.
    pub live_blocks: u64,
    /// The total size of `live_blocks`.
    pub live_bytes: u64,
}

/// The stack of the tasks of one name that has least left.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stack {
    /// The task's.
    pub name: String,
    /// `None` if it is not known.
    pub size_bytes: Option<u32>,
    /// The bytes that had never been used, when the stack was last checked. `None` if the target had no room to watch
    /// it.
    pub left_bytes: Option<u32>,
    /// When that was first seen.
    pub ts_ns: i64,
}
