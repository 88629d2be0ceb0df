//! What a boot stage tells the riscv64 firmware that stays beneath it, so that both can write to one ring.
//!
//! Handed-over memory ends with a word that has the stage's switches and its kind of clock. Each ring
//! also says whether firmware may record in it, which is not so before its core has started, or between two stages.

use super::calls;
use crate::ring::switches::{self, SHARED_ALL_OFF, SHARED_CLOCK_IS_PAIRED};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicU32, fence};
use tracecore_wire::metadata::Setup;

/// `None` unless the rings are handed over, and firmware can be beneath this program.
#[inline(always)]
pub(crate) fn shared_word() -> Option<&'static AtomicU32> {
    if cfg!(target_arch = "riscv64") { calls::shared_word() } else { None }
}

/// Call it after each change of a switch, and before any checkpoint is asked for.
#[inline(always)]
pub(crate) fn share_switches() {
    let Some((word, first)) = shared_word().and_then(|word| Some((word, calls::ring(0)?))) else {
        return;
    };
    let bit = |is_set: bool, bit: u32| if is_set { bit } else { 0 };
    // A paired clock stamps with `cycle`, and is aligned by `time`.
    let paired = bit(first.setup().flags & Setup::PAIRED != 0, SHARED_CLOCK_IS_PAIRED);
    let current = || switches::describe() | bit(switches::is_all_off(), SHARED_ALL_OFF) | paired;
    // Another hart may switch something meanwhile, and this store may then replace that hart's newer one.
    loop {
        let shared = current();
        word.store(shared, Relaxed);
        fence(SeqCst);
        if shared == current() {
            return;
        }
    }
}

/// Lets firmware record on the running core, whose clock is ready.
#[inline(always)]
pub(crate) fn admit_firmware() {
    if shared_word().is_some() {
        share_switches();
        calls::current_ring().inspect(|ring| ring.set_admits_firmware(true));
    }
}

/// Runs `change`, which may move the run to another counter. Firmware would stamp with the wrong one meanwhile.
#[inline(always)]
pub(crate) fn without_firmware(change: impl FnOnce()) {
    let admitting =
        shared_word().and_then(|_| calls::current_ring()).filter(|ring| ring.admits_firmware());
    admitting.inspect(|ring| ring.set_admits_firmware(false));
    change();
    if admitting.is_some() {
        admit_firmware();
    }
}
