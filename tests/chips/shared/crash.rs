//! The same on each chip: five steps, and then an instruction that does not exist.

use embassy_time::Timer;

// A real core turns a UsageFault that is not enabled into a HardFault. Renode does not, so this does it by hand.
core::arch::global_asm!(
    ".section .text.UsageFault, \"ax\"",
    ".global UsageFault",
    ".thumb_func",
    "UsageFault: b HardFault",
);

pub async fn run() -> ! {
    for step in 0u32.. {
        Timer::after_millis(10).await;
        let _span = tracecore::span!("step", step);
        if step == 4 {
            break_down();
        }
    }
    unreachable!()
}

#[inline(never)]
fn break_down() {
    // SAFETY: it only faults.
    unsafe { core::arch::asm!("udf #0") };
}
