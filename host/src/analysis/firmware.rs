//! The time that firmware beneath the kernel took, such as a RISC-V SBI, by the cause of each trap.

use super::contract::Analysis;
use super::summary::{FirmwareTrap, Run};
use crate::model::contexts::Key;
use crate::model::rows::{Activation, Rows};
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::NameId;
use crate::trace::event::{Interrupt, Kind, Topics};
use rustc_hash::FxHashMap;

/// The figures of each cause of a trap, by its name. `None` stands for the emulated reads of a counter.
#[derive(Clone, Default)]
pub(super) struct Firmware(FxHashMap<Option<NameId>, FirmwareTrap>);

impl Analysis for Firmware {
    fn take(&mut self, view: &View, rows: &Rows) {
        for &Activation { context, release, end, net, .. } in rows.activations.iter() {
            let Key::Interrupt(_, Interrupt::Firmware(name)) = view.contexts[context].key else {
                continue;
            };
            let trap = self.0.entry(Some(name)).or_default();
            trap.count += 1;
            trap.total_ns = trap.total_ns.saturating_add(net as u64);
            if Some(net as u64) > trap.max_ns {
                trap.max_ns = Some(net as u64);
                trap.worst_ns = Some([release, end]);
            }
        }
        for row in rows.events_of(Topics::EMULATION) {
            if let Kind::EmulatedReads { count, nanos } = row.event.kind {
                let reads = self.0.entry(None).or_default();
                reads.count += u64::from(count);
                reads.total_ns = reads.total_ns.saturating_add(nanos);
            }
        }
    }

    fn finish(self: Box<Self>, view: &View, _: &ClosedRun, run: &mut Run) {
        let row = |(name, trap): (Option<NameId>, FirmwareTrap)| FirmwareTrap {
            name: name.map_or("emulated counter read", |own| &view.catalog[own]).into(),
            ..trap
        };
        run.firmware = self.0.into_iter().map(row).collect();
        run.firmware.sort_by(|a, b| (b.total_ns, &a.name).cmp(&(a.total_ns, &b.name)));
    }

    fn rows(&self) -> usize {
        self.0.len()
    }
}
