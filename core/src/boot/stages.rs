//! Records where each stage of a boot begins and ends.

use crate::bind::calls;
use crate::record::run::{record_setup, running_ring};
use crate::ring::label::Label;
use tracecore_wire::message::{self, StageBegin};

/// Records that this core begins the stage `name`, which ends any stage that it was in.
pub fn stage(name: &str) {
    record_stage(name.as_bytes(), None);
}

/// As [`stage`], for a stage that began when the clock's register read `stamp`.
///
/// Assembly can read the stamp before there is a stack: see [`early_stamp!`](crate::early_stamp). For
/// `riscv::UnderSbi`, read the stamp from the CSR `time`, even if that clock has chosen to use `cycle`.
pub fn stage_since(name: &str, stamp: u64) {
    record_stage(name.as_bytes(), Some(stamp));
}

/// Records that this core leaves its stage. Its time is unknown until it records again.
pub fn end_stage() {
    calls::write(Label::message(message::STAGE_END), &[]);
}

pub(crate) fn record_stage(name: &[u8], stamp: Option<u64>) {
    let Some(ring) = running_ring() else { return };
    record_setup(ring);
    let stage = StageBegin {
        since: stamp.map(calls::count_at_stamp),
        name: name.get(..64).unwrap_or(name),
    };
    if let Ok(payload) = postcard::to_slice(&stage, &mut [0; 80]) {
        calls::write(Label::message(message::STAGE_BEGIN), payload);
    }
}
