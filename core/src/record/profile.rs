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
/// The offset from a frame pointer to its *frame record*: two words, the caller's frame pointer and then the return
/// address. On RISC-V the record lies just below where the frame pointer points, and elsewhere right at it.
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
    // The payload is `pc`, then `whose` (a constant of `sampled`, which says what context the sample belongs to),
    // and then each return address as its difference from the address before, which takes fewer bytes.
    let mut payload = [0; MAX_PAYLOAD];
    let Ok(start) = postcard::to_slice(&CallStack { pc: pc as u64, whose }, &mut payload) else {
        return;
    };
    let (mut length, mut latest) = (start.len(), pc);
    for _ in 0..MAX_CALLERS {
        // SAFETY: the caller's.
        let Some([mut outer, caller]) = (unsafe { frame_record(frame, &stacks) }) else { break };
        // GCC's RISC-V leaf functions save only the frame pointer, and put it where the return address would be. So
        // if the first "return address" points a little way up the stack, it is really the next frame.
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
        // A stack grows down, so a caller's frame is at a higher address. This also stops at a chain that loops.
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
    // SAFETY: the record is aligned and inside `stacks`, which the caller promises is readable.
    (is_inside && record.is_multiple_of(WORD))
        .then(|| unsafe { (record as *const [usize; 2]).read_volatile() })
}

/// Records a sample of the running task in user mode, at `pc`. The host looks `pc` up in the task's
/// [image](crate::rtos::name_image).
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

/// In a supervisor-mode trap, samples the code that it has interrupted. A trap from user mode gives a
/// [`sample_user`].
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

/// A random number from half of `interval` to one and a half times it. Set the sampling timer to a new one after
/// each sample, so that the samples do not lock on to a periodic task.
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

/// Records that the function at `address` returns.
#[inline]
pub fn function_exit(address: usize) {
    record_id(code::FUNCTION_EXIT, 0, address as u64);
}
