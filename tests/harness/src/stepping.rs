//! Interrupts real code after a chosen instruction, with the x86 trap flag.

/// Runs `code`, and runs `interrupt` inside it after `steps` instructions.
///
/// Returns false if `code` was shorter, or this machine cannot step. `code` must not hold the
/// allocator's lock, since `interrupt` runs in a signal handler.
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
pub fn interrupt_after(steps: u32, code: impl FnOnce(), mut interrupt: impl FnMut()) -> bool {
    use std::arch::asm;
    use std::cell::Cell;

    const TRAP_FLAG: i64 = 0x100;
    thread_local! {
        static STEPS_LEFT: Cell<u32> = const { Cell::new(0) };
        static HANDLER: Cell<*mut ()> = const { Cell::new(std::ptr::null_mut()) };
    }

    extern "C" fn trapped(_: i32, _: *mut libc::siginfo_t, context: *mut libc::ucontext_t) {
        if STEPS_LEFT.replace(STEPS_LEFT.get().wrapping_sub(1)) == 0 {
            // SAFETY: the kernel passes a valid context, and the handler outlives the stepping.
            unsafe {
                (*context).uc_mcontext.gregs[libc::REG_EFL as usize] &= !TRAP_FLAG;
                (*HANDLER.replace(std::ptr::null_mut()).cast::<&mut dyn FnMut()>())();
            }
        }
    }

    let mut handler: &mut dyn FnMut() = &mut interrupt;
    STEPS_LEFT.set(steps);
    HANDLER.set((&raw mut handler).cast());
    // SAFETY: the handler is installed before the flag is set, and the flag changes nothing else.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (trapped as *const () as usize, libc::SA_SIGINFO);
        libc::sigaction(libc::SIGTRAP, &action, std::ptr::null_mut());
        asm!("pushfq", "or qword ptr [rsp], {}", "popfq", const TRAP_FLAG);
        code();
        asm!("pushfq", "and qword ptr [rsp], {}", "popfq", const !TRAP_FLAG);
    }
    HANDLER.get().is_null()
}

/// This machine cannot step.
#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
pub fn interrupt_after(_: u32, _: impl FnOnce(), _: impl FnMut()) -> bool {
    false
}

/// Calls `attempt` with each number of steps, until it returns false.
pub fn at_every_step(mut attempt: impl FnMut(u32) -> bool) {
    if cfg!(all(target_arch = "x86_64", target_os = "linux")) {
        let steps = (0..).take_while(|&steps| attempt(steps)).count();
        assert!(steps > 20, "only {steps} steps were interrupted");
    } else {
        eprintln!("skipped: stepping needs x86-64 Linux");
    }
}
