//! What the kernel and its user programs agree on.
#![no_std]

use core::arch::asm;

/// A program may use one page below this as its stack, and three from here on as its heap.
pub const HEAP: usize = 0x10_0000;
pub const PAGE: usize = 4096;
/// The disk has so many blocks.
pub const BLOCKS: usize = 2;

#[derive(Clone, Copy)]
pub enum Call {
    /// The process becomes `cc`.
    Exec,
    Read,
    Exit,
}

/// Makes a system call, from user mode.
#[inline(always)]
pub fn call(call: Call, argument: usize) -> isize {
    let result;
    // SAFETY: the kernel changes no other register, and none of the program's memory.
    unsafe { asm!("ecall", in("a7") call as usize, inlateout("a0") argument => result) };
    result
}

/// Defines the entry and the panic handler of a user program, and the function `$work`, which runs so many instructions.
#[macro_export]
macro_rules! program {
    ($main:ident, $work:ident) => {
        #[unsafe(no_mangle)]
        #[unsafe(link_section = ".text.start")]
        extern "C" fn _start() -> ! {
            $main();
            $crate::call($crate::Call::Exit, 0);
            unreachable!()
        }

        #[inline(never)]
        fn $work(count: usize) {
            // SAFETY: it only counts down a register.
            unsafe { core::arch::asm!("2: addi {0}, {0}, -2", "bgtz {0}, 2b", inout(reg) count => _) };
        }

        #[panic_handler]
        fn panic(_: &core::panic::PanicInfo) -> ! {
            loop {
                $crate::call($crate::Call::Exit, 1);
            }
        }
    };
}
