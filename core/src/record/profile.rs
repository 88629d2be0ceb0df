//! Samples of the program counter, for code that has no tracepoints. `docs/profiling.md` is the guide.
//!
//! A sample that is recorded inside a traced handler belongs to what that handler interrupted.

use super::class::Class;
use super::context::{record_id, record_id_of};
use crate::bind::calls;
use crate::ring::label::Label;
use core::ops::Range;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use tracecore_wire::message::{self, CallStack};
use tracecore_wire::{MAX_PAYLOAD, code, sampled};

const MAX_CALLERS: usize = 16;
const WORD: usize = size_of::<usize>();
/// From a frame pointer to the caller's, above which is the return address.
const TO_RECORD: isize = if cfg!(riscv) { -2 * WORD as isize } else { 0 };

/// Records that the program counter was at `pc`. It costs what an event with a value does.
#[inline]
pub fn sample(pc: usize) {
    record_id_of(Class::Samples, code::SAMPLE, sampled::INTERRUPTED, pc as u64);
}

/// As [`sample`], with up to 16 callers. The program must be built with frame pointers.
///
/// `frame_pointer` is the interrupted code's: `s0` on RISC-V, and `r7` on Cortex-M. The walk reads
/// nothing outside `stacks`, so it cannot fault, whatever that register holds.
///
/// # Safety
///
/// All of `stacks` can be read.
#[inline]
pub unsafe fn sample_with_callers(pc: usize, frame_pointer: usize, stacks: Range<usize>) {
    // SAFETY: the caller's.
    unsafe { record_call_stack(sampled::INTERRUPTED, pc, frame_pointer, stacks) }
}

/// # Safety
///
/// As for [`sample_with_callers`].
pub(crate) unsafe fn record_call_stack(
    whose: u8,
    pc: usize,
    mut frame: usize,
    stacks: Range<usize>,
) {
    if !Class::Samples.is_enabled() {
        return;
    }
    let mut payload = [0; MAX_PAYLOAD];
    let Ok(start) = postcard::to_slice(&CallStack { pc: pc as u64, whose }, &mut payload) else {
        return;
    };
    let (mut length, mut latest) = (start.len(), pc);
    for _ in 0..MAX_CALLERS {
        // SAFETY: the caller's.
        let Some([mut outer, caller]) = (unsafe { frame_record(frame, &stacks) }) else { break };
        // A leaf that GCC has built for RISC-V keeps only the frame pointer, in the return address's place.
        if cfg!(riscv)
            && latest == pc
            && caller > frame
            && caller - frame < 4096
            && stacks.contains(&caller)
        {
            outer = caller;
        } else {
            let step = caller.wrapping_sub(latest) as isize as i64;
            let rest = payload.get_mut(length..).unwrap_or_default();
            let Ok(written) = postcard::to_slice(&step, rest) else { break };
            length += written.len();
            latest = caller;
        }
        // A stack grows down, so this also ends a loop.
        if outer <= frame {
            break;
        }
        frame = outer;
    }
    calls::write(Label::message(message::CALL_STACK), payload.get(..length).unwrap_or_default());
}

/// The caller's frame pointer and the return address, if they lie in `stacks`.
///
/// # Safety
///
/// As for [`sample_with_callers`].
unsafe fn frame_record(frame: usize, stacks: &Range<usize>) -> Option<[usize; 2]> {
    let record = frame.checked_add_signed(TO_RECORD)?;
    let is_inside = record >= stacks.start && record.checked_add(2 * WORD)? <= stacks.end;
    // SAFETY: it is aligned, and the caller vouches for the range.
    (is_inside && record.is_multiple_of(WORD))
        .then(|| unsafe { (record as *const [usize; 2]).read_volatile() })
}

/// Records that the running task's own program was at `pc`, in user mode. Its [image](crate::rtos::name_image) names that.
#[inline]
pub fn sample_user(pc: usize) {
    record_id_of(Class::Samples, code::SAMPLE, sampled::USER, pc as u64);
}

/// In a machine-mode trap, samples the code that it has interrupted.
#[cfg(any(riscv, doc))]
#[inline]
pub fn sample_mepc() {
    let pc;
    // SAFETY: it only reads a register.
    unsafe { core::arch::asm!("csrr {}, mepc", out(reg) pc, options(nomem, nostack)) };
    sample(pc);
}

/// The same in a supervisor-mode trap. If that came from user mode, it is a [`sample_user`].
#[cfg(any(riscv, doc))]
#[inline]
pub fn sample_sepc() {
    const FROM_SUPERVISOR: usize = 1 << 8;
    let (pc, status): (usize, usize);
    // SAFETY: it only reads registers.
    unsafe {
        core::arch::asm!("csrr {}, sepc", "csrr {}, sstatus", out(reg) pc, out(reg) status, options(nomem, nostack))
    };
    if status & FROM_SUPERVISOR != 0 { sample(pc) } else { sample_user(pc) }
}

/// From half of `interval` to one and a half times it, at random. Set the sampling timer to that
/// each time, so that it does not lock on to a periodic task.
#[inline]
pub fn jittered(interval: u32) -> u32 {
    // Two cores that race here draw one number twice, which does no harm.
    static STATE: AtomicU32 = AtomicU32::new(0);
    let state = STATE.load(Relaxed).wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
    STATE.store(state, Relaxed);
    (interval / 2).saturating_add(((u64::from(state) * u64::from(interval)) >> 32) as u32).max(1)
}

/// Records that the function at `address` is entered. The host shows a span with its name.
#[inline]
pub fn function_enter(address: usize) {
    record_id(code::FUNCTION_ENTER, 0, address as u64);
}

/// Records that it returns.
#[inline]
pub fn function_exit(address: usize) {
    record_id(code::FUNCTION_EXIT, 0, address as u64);
}
