//! What a boot stage tells the riscv64 firmware that stays beneath it, so that both can write to one ring.
//!
//! Handed-over memory ends with a word that says which classes of events the stage has switched off, and whether
//! its clock is paired. The firmware follows that word, since both programs' checkpoints and stamps must agree.
//! Each ring also has a flag that lets firmware record in it. The flag is clear until the ring's core has started
//! recording, and between two stages.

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

/// Copies this program's switches to the shared word. Call it after each change of a switch, and before requesting
/// a checkpoint, or the firmware could write that checkpoint with the old switches.
#[inline(always)]
pub(crate) fn share_switches() {
    let Some((word, first)) = shared_word().and_then(|word| Some((word, calls::ring(0)?))) else {
        return;
    };
    let bit = |is_set: bool, bit: u32| if is_set { bit } else { 0 };
    // This bit tells the firmware to stamp with `cycle`, as a paired clock does, and not with `time`.
    let paired = bit(first.setup().flags & Setup::PAIRED != 0, SHARED_CLOCK_IS_PAIRED);
    let current = || switches::describe() | bit(switches::is_all_off(), SHARED_ALL_OFF) | paired;
    // Another hart may switch something meanwhile, and our store may overwrite that hart's newer value. So store
    // again until the switches have stayed the same.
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

/// Runs `change`, which may move the run to another counter, and keeps firmware from recording on this core
/// meanwhile. The firmware would otherwise stamp with the wrong counter until the shared word is updated.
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
