//! What must be known before the first event, wherever in the recording it is said.

use super::packet::*;
use crate::trace::facts::Untold;
use rustc_hash::{FxHashMap, FxHashSet};

const OPENING_PACKETS: usize = 4;
/// So many handlers cannot begin at one tick of a clock that runs.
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
    /// An id is an address, less the first of these, and shifted right by the second.
    pub(super) ids: (u32, u32),
    pub(super) calls_with_ends: FxHashSet<u32>,
    /// The key is `MARKER_NAME` or `DATA_NAME`, and the id of the marker or the value.
    pub(super) names: FxHashMap<(u32, u32), String>,
    pub(super) data_types: FxHashMap<u32, DataType>,
    /// The id of the allocations of ESP-IDF's heap. That of its frees is the next.
    pub(super) heap: Option<u32>,
    /// The times of the first packets.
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

    /// Tasks that are always busy neither block nor wake. But if the core idles, they do both.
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
