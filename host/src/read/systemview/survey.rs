//! The first pass over a recording. It collects what the converter needs before the first event, but which may come
//! anywhere: the clock's rate, names, which calls have ends, and which kinds of packet there are.

use super::packet::*;
use crate::trace::facts::Untold;
use rustc_hash::{FxHashMap, FxHashSet};

const OPENING_PACKETS: usize = 4;
/// This many handlers cannot begin within one tick of a clock that runs, so they show a stopped clock.
const ENTRIES_IN_NO_TIME: u32 = 8;

/// How to read the 32 bits of a data sample.
#[derive(Clone, Copy, Default)]
pub(super) enum DataType {
    #[default]
    Unsigned,
    Signed,
    Float,
}

#[derive(Default)]
pub(super) struct Survey {
    pub(super) hz: Option<u64>,
    /// The base and the shift by which the recorder packs an address into an id: `id = (address - base) >> shift`.
    pub(super) ids: (u32, u32),
    pub(super) calls_with_ends: FxHashSet<u32>,
    /// The key is `MARKER_NAME` or `DATA_NAME`, and the id of the marker or the value.
    pub(super) names: FxHashMap<(u32, u32), String>,
    pub(super) data_types: FxHashMap<u32, DataType>,
    /// The packet id of an allocation in ESP-IDF's heap tracing. A free has the next id.
    pub(super) heap: Option<u32>,
    /// The ticks of the first packets, by which the files of one recording's cores are matched.
    pub(super) opening: Vec<u32>,
    pub(super) has_stopped_clock: bool,
    /// How many handlers have begun since the clock last moved.
    entries_at_one_time: u32,
    /// A bit for each id below 32 that has come.
    seen: u32,
}

impl Survey {
    pub(super) fn note(&mut self, packet: &Packet) -> Option<()> {
        if self.opening.len() < OPENING_PACKETS {
            self.opening.push(packet.ticks);
        }
        self.seen |= 1u32.checked_shl(packet.id).unwrap_or(0);
        if packet.ticks > 0 {
            self.entries_at_one_time = 0;
        }
        let mut fields = packet.fields();
        match packet.id {
            INTERRUPT_ENTER => {
                self.entries_at_one_time += 1;
                self.has_stopped_clock |= self.entries_at_one_time >= ENTRIES_IN_NO_TIME;
            }
            INIT if self.hz.is_none() => {
                self.hz = fields.next().filter(|&hz| hz > 0).map(u64::from);
                self.ids = (fields.nth(1)?, fields.next()?.min(31));
            }
            END_OF_CALL => _ = self.calls_with_ends.insert(fields.next()?),
            MODULE => {
                let first_id = fields.nth(1)?;
                if fields.text()?.contains("Heap Tracing") {
                    self.heap = Some(first_id);
                }
            }
            EXTENDED => {
                let kind = fields.next().filter(|kind| [MARKER_NAME, DATA_NAME].contains(kind))?;
                let id = fields.next()?;
                self.names.insert((kind, id), fields.text()?);
                // For an unsigned value, the recorder leaves the type out.
                match (kind, fields.next()?) {
                    (DATA_NAME, 1) => self.data_types.insert(id, DataType::Signed),
                    (DATA_NAME, 2) => self.data_types.insert(id, DataType::Float),
                    _ => None,
                };
            }
            _ => {}
        }
        Some(())
    }

    pub(super) fn has(&self, id: u32) -> bool {
        self.seen & 1 << id != 0
    }

    /// Which kinds of event the port does not record. Tasks that are always busy neither block nor wake, so the lack
    /// of such packets proves nothing by itself. It does once the core has idled or some task has blocked.
    pub(super) fn untold(&self) -> Untold {
        let has_tasks_that_wait = self.has(TASK_RUNS) && (self.has(IDLE) || self.has(TASK_BLOCKS));
        let lacks = |id| has_tasks_that_wait && !self.has(id);
        let has_exits = self.has(INTERRUPT_EXIT) || self.has(INTERRUPT_TO_SCHEDULER);
        Untold {
            blocking: lacks(TASK_BLOCKS)
                .then_some("The port would have to call SEGGER_SYSVIEW_OnTaskStopReady"),
            wake_ups: lacks(TASK_READY)
                .then_some("The port would have to call SEGGER_SYSVIEW_OnTaskStartReady"),
            handlers: (self.has(INTERRUPT_ENTER) && !has_exits)
                .then_some("End each handler with SEGGER_SYSVIEW_RecordExitISR"),
        }
    }
}
