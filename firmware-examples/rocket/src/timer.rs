//! The timer and its interrupt, in whichever mode the program runs.

use crate::clock::{MTIME, TIME};
use core::arch::asm;
use tracecore::clock::Clock;

const IS_SUPERVISOR: bool = cfg!(feature = "supervisor");
const MTIMECMP: *mut u64 = 0x200_4000 as _;

/// The timer's count, in microseconds.
pub fn now() -> u64 {
    if IS_SUPERVISOR { TIME.read() } else { MTIME.read() }
}

/// Clears the interrupt, and raises it again when the count reaches `due`.
pub fn set_alarm(due: u64) {
    if IS_SUPERVISOR {
        riscv_board::sbi::set_timer(due);
    } else {
        // SAFETY: that is where the design has it. The fence waits until the timer has the value.
        unsafe {
            MTIMECMP.write_volatile(due);
            asm!("fence");
        }
    }
}

/// Sleeps until the alarm, and takes its interrupt with `handler`, which must set the next alarm.
pub fn sleep(handler: extern "C" fn()) {
    macro_rules! sleep {
        ($mode:literal, timer = $timer:expr, enable = $enable:expr) => {
            // SAFETY: interrupts are on only inside this block, which the compiler takes for a
            // call. So the trap's entry need not save any register.
            unsafe {
                asm!(
                    "la t0, 2f",
                    concat!("csrw ", $mode, "tvec, t0"),
                    concat!("csrs ", $mode, "ie, a1"),
                    "wfi",
                    concat!("csrsi ", $mode, "status, {enable}"),
                    concat!("csrci ", $mode, "status, {enable}"),
                    "j 3f",
                    ".balign 4",
                    "2: jalr a0",
                    concat!($mode, "ret"),
                    "3:",
                    enable = const $enable,
                    in("a0") handler,
                    in("a1") $timer,
                    clobber_abi("C"),
                )
            }
        };
    }
    if IS_SUPERVISOR {
        sleep!("s", timer = 1 << 5, enable = 1 << 1);
    } else {
        sleep!("m", timer = 1 << 7, enable = 1 << 3);
    }
}
