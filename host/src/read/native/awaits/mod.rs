//! Finds at which `.await` each of Embassy's tasks is parked, from the target's RAM and the ELF's types.
//!
//! A task lies in its function's static `POOL`, as a header and then its future.
//!
//! The header says whether the task is spawned and whether it is ready. `future` walks the future's state machine, by
//! the layouts that `types` reads from DWARF. `surroundings` picks the needed memory out of a dump.

mod future;
mod surroundings;
mod types;

pub(super) use surroundings::Surroundings;

use super::places::Places;
use super::symbols::{Pool, Symbols};
use crate::trace::awaits::{Inspector, Parked, Ram};
use crate::trace::bytes::little_endian;
use future::{Memory, Value, Walk};
use rustc_hash::FxHashSet;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use types::{Type, TypeId, Types};

/// Of a program with more static data than this, only the tasks themselves are read.
const MAX_STATIC_BYTES: u64 = 4 << 20;
pub(super) const MAX_TASKS: usize = 4096;

/// Reads the state of one build's Embassy tasks out of RAM. The build must have its types in its debug information.
pub(crate) struct Tasks {
    places: Arc<Places>,
    symbols: Arc<Symbols>,
    /// The address ranges that must be read from the target.
    wanted: Vec<Range<u64>>,
    /// Whether `wanted` is all static data except the rings. If not, it is only the tasks' pools.
    wants_all: bool,
    /// The program's types, and the `TaskStorage` type of each pool. They are parsed at the first use.
    types: OnceLock<(Types, Vec<Option<TypeId>>)>,
}

impl Tasks {
    pub(super) fn new(
        places: Arc<Places>,
        symbols: Arc<Symbols>,
        ram: &[Range<u64>],
        rings: &[Range<u64>],
    ) -> Self {
        let mut wanted = ram.to_vec();
        for ring in rings {
            let outside = |own: Range<u64>| {
                [own.start..own.end.min(ring.start), own.start.max(ring.end)..own.end]
            };
            wanted = wanted.into_iter().flat_map(outside).filter(|own| !own.is_empty()).collect();
        }
        let bytes = wanted.iter().map(|own| own.end - own.start).fold(0, u64::saturating_add);
        let wants_all = bytes <= MAX_STATIC_BYTES;
        if !wants_all {
            let pools = symbols.pools.iter().map(|pool| pool.range.clone());
            wanted = pools.filter(|own| own.end - own.start <= MAX_STATIC_BYTES).collect();
        }
        Self { places, symbols, wanted, wants_all, types: OnceLock::new() }
    }

    fn types(&self) -> &(Types, Vec<Option<TypeId>>) {
        self.types.get_or_init(|| {
            let types = Types::parse(self.places.elf());
            let is_storage =
                |(_, own): &(TypeId, &Type)| own.name.starts_with("TaskStorage<") && own.size > 0;
            let mut storages: Vec<_> = types.iter().filter(is_storage).collect();
            storages.sort_by_key(|(id, _)| *id);
            let of_pools =
                self.symbols.pools.iter().map(|pool| storage_of(pool, &storages)).collect();
            (types, of_pools)
        })
    }

    /// Reads one slot of a pool. `Some(None)` if no task is spawned in it. `None` if the memory is missing or holds
    /// no such task, as with the RAM of another build.
    fn read_task(&self, memory: Memory, storage: Value) -> Option<Option<Parked>> {
        let header = memory.field(storage, "raw")?;
        let state = memory.number(memory.field(header, "state")?)?;
        // Bit 0 says that the task is spawned. Any other bit says that it is in the executor's run queue.
        if state & 1 == 0 {
            return Some(None);
        }
        let poll = memory.number(memory.field(header, "poll_fn")?)?;
        self.places
            .symbol(poll & !1)
            .filter(|(name, offset)| *offset == 0 && name.contains("poll"))?;
        let layout = memory.types.get(storage.layout.first_parameter?)?;
        let future = Value { layout, address: memory.field(storage, "future")?.address };
        let (task, name) = (storage.address, self.symbols.task(storage.address)?);
        Some(Some(Parked { task, name, is_ready: state != 1, ..Walk::describe(memory, future) }))
    }

    /// The tasks that something could wake, because a waker for them lies somewhere in static data. `None` unless all
    /// static data is there to search.
    fn wakeable(&self, ram: &Ram) -> Option<FxHashSet<u64>> {
        let (table, word) = self.symbols.waker_table.filter(|_| self.wants_all)?;
        let mut tasks = FxHashSet::default();
        for range in &self.wanted {
            let start = range.start.checked_next_multiple_of(word as u64)?;
            let bytes = ram.bytes(start.min(range.end), range.end.saturating_sub(start))?;
            let words: Vec<_> = bytes.chunks_exact(word).map(little_endian).collect();
            // A waker is two adjacent words, in either order: the address of the executor's vtable, and that of the
            // task. Both words are kept, since only tasks' addresses are ever looked up.
            tasks.extend(words.windows(2).filter(|pair| pair.contains(&table)).flatten());
        }
        Some(tasks)
    }
}

/// Finds the type of the tasks in `pool`. The static's own type is only an array of bytes, so the type is found by
/// name: the future of the task `module::name` is defined in `module::__name_task`.
fn storage_of(pool: &Pool, storages: &[(TypeId, &Type)]) -> Option<TypeId> {
    let (module, name) = pool.path.rsplit_once("::")?;
    let start = format!("TaskStorage<{module}::__{name}_task::");
    let fits = |own: &Type| (pool.range.end - pool.range.start).is_multiple_of(own.size);
    storages.iter().find(|(_, own)| own.name.starts_with(&start) && fits(own)).map(|(id, _)| *id)
}

impl Inspector for Tasks {
    fn wanted(&self) -> &[Range<u64>] {
        &self.wanted
    }

    fn inspect(&self, ram: &Ram) -> Option<Vec<Parked>> {
        let (types, storages) = self.types();
        let memory = Memory { types, ram, places: &self.places };
        let mut tasks = Vec::new();
        for (pool, storage) in self.symbols.pools.iter().zip(storages) {
            let Some(layout) = storage.and_then(|id| types.get(id)) else { continue };
            for address in pool.range.clone().step_by(layout.size as usize).take(MAX_TASKS) {
                tasks.extend(self.read_task(memory, Value { layout, address })?);
            }
        }
        tasks.truncate(MAX_TASKS);

        let wakeable = self.wakeable(ram);
        for task in &mut tasks {
            // A task that awaits `pending()`, or a timer that never expires, means to sleep for ever. Having no waker
            // is no bug there.
            let means_to_sleep = ["Pending", "Timer"].contains(&&*task.on);
            let needs_waker = !task.is_ready && !task.awaits.is_empty() && !means_to_sleep;
            task.lacks_waker =
                needs_waker && wakeable.as_ref().is_some_and(|own| !own.contains(&task.task));
        }
        Some(tasks)
    }
}

impl fmt::Debug for Tasks {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Tasks").finish_non_exhaustive()
    }
}
