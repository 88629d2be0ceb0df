//! Turns Zephyr's calls on semaphores, mutexes and message queues into events on those objects.

use super::classes::{Class, Meaning};
use crate::read::ctf::fields::Datum;
use crate::read::native::Elf;
use crate::read::rtos::{Rtos, Wait};
use crate::trace::catalog::Catalog;
use crate::trace::event::{Kind, ObjectChange, TimeLimit};
use rustc_hash::{FxHashMap, FxHashSet};

/// `-EAGAIN`, which a call returns when its time is up.
const TIMED_OUT: i32 = -11;

#[derive(Default)]
pub(super) struct Objects {
    known: FxHashSet<u64>,
    /// For each mutex: the thread that holds it, and how many times that thread has locked it recursively.
    holders: FxHashMap<u64, (Option<u64>, u32)>,
}

impl Objects {
    /// Says what an object is, and what the ELF calls it, when it first comes up.
    pub(super) fn introduce(
        &mut self,
        class: &Class,
        data: &[Datum],
        elves: &[Elf],
        rtos: &mut Rtos,
        catalog: &mut Catalog,
    ) {
        let Some(object) = class.subject.map(|place| data[place].number()) else { return };
        if !self.known.insert(object) {
            return;
        }
        class.object_kind.inspect(|&kind| rtos.emit(Kind::ObjectIs(object, kind)));
        if let Some(name) = elves.iter().find_map(|elf| elf.variable_at(object)) {
            rtos.emit(Kind::ObjectName { object, name: catalog.name(&name), is_repeat: false });
        }
    }

    /// Call it when events have been lost, since any mutex may have changed hands meanwhile.
    pub(super) fn forget_holders(&mut self) {
        self.holders.clear();
    }

    /// `None` if the event is still to be shown as an instant.
    pub(super) fn follow(&mut self, class: &Class, data: &[Datum], rtos: &mut Rtos) -> Option<()> {
        let number = |place: Option<usize>| Some(data[place?].number());
        let object = number(class.subject);
        match class.meaning {
            Meaning::Blocks(reason) => rtos.expect_wait(Wait {
                reason,
                object: object.unwrap_or(0),
                limit: number(class.timeout).map_or(TimeLimit::Unknown, time_limit),
            }),
            Meaning::Wakes | Meaning::Gives | Meaning::Unlocks => rtos.begin_quick_call(),
            Meaning::Returns | Meaning::Puts | Meaning::Takes | Meaning::Locks => rtos.end_call(),
            _ => {}
        }
        let object = object?;
        let kind = match (class.meaning, number(class.result).unwrap_or(0) as i32) {
            (Meaning::Gives | Meaning::Puts, 0) => {
                Kind::Queue { queue: object, is_send: true, level: None }
            }
            (Meaning::Puts, _) => Kind::Object(ObjectChange::FailedSend, object),
            (Meaning::Takes, 0) => Kind::Queue { queue: object, is_send: false, level: None },
            (Meaning::Takes | Meaning::Locks, TIMED_OUT) => {
                Kind::Object(ObjectChange::Timeout, object)
            }
            (Meaning::Resets, _) => Kind::Object(ObjectChange::Reset, object),
            (Meaning::Locks, 0) => self.lock(object, rtos.running())?,
            (Meaning::Unlocks, _) => self.unlock(object, rtos.running())?,
            _ => return None,
        };
        rtos.emit(kind);
        if matches!(class.meaning, Meaning::Gives | Meaning::Unlocks) {
            rtos.wake_waiter(object);
        }
        Some(())
    }

    /// The event for `thread` taking `mutex`. `None` for a recursive lock by the thread that already holds it.
    fn lock(&mut self, mutex: u64, thread: Option<u64>) -> Option<Kind> {
        let held = self.holders.entry(mutex).or_default();
        let count = if held.0 == thread { held.1.saturating_add(1) } else { 1 };
        *held = (thread, count);
        (count == 1).then_some(Kind::Mutex { mutex, is_lock: true })
    }

    /// The event for `thread` releasing `mutex`. `None` unless `thread` is the known holder and this is its outermost
    /// unlock.
    fn unlock(&mut self, mutex: u64, thread: Option<u64>) -> Option<Kind> {
        let (_, count) = self.holders.get_mut(&mutex).filter(|held| held.0 == thread)?;
        *count = count.checked_sub(1)?;
        (*count == 0).then_some(Kind::Mutex { mutex, is_lock: false })
    }
}

/// Whether a wait has a time limit. `K_FOREVER` is -1 tick, which some releases convert to microseconds before they
/// record it. So any small negative number means for ever.
fn time_limit(timeout: u64) -> TimeLimit {
    if (-1_000_000..0).contains(&(timeout as i32)) { TimeLimit::Absent } else { TimeLimit::Present }
}
