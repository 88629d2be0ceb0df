//! The interrupts that the examples use.

use cortex_m::interrupt::InterruptNumber;
use cortex_m::peripheral::NVIC;

/// Named as their handlers are.
#[allow(non_camel_case_types, clippy::upper_case_acronyms)]
#[derive(Clone, Copy)]
pub enum Interrupt {
    UART0_TX = 1,
    TIMER0 = 8,
    DUALTIMER = 10,
    /// No device raises these two.
    SOFTWARE0 = 14,
    SOFTWARE1 = 15,
}

// SAFETY: each variant has its own number, which is in the table below.
unsafe impl InterruptNumber for Interrupt {
    fn number(self) -> u16 {
        self as u16
    }
}

/// Lets `interrupt` fire. A lower `priority` preempts a higher one.
pub fn enable(interrupt: Interrupt, priority: u8) {
    // SAFETY: the examples share nothing with their handlers but atomics.
    unsafe {
        cortex_m::Peripherals::steal().NVIC.set_priority(interrupt, priority << 5);
        NVIC::unmask(interrupt);
    }
}

unsafe extern "C" {
    fn DefaultHandler();
    fn UART0_TX();
    fn TIMER0();
    fn DUALTIMER();
    fn SOFTWARE0();
    fn SOFTWARE1();
}

#[unsafe(link_section = ".vector_table.interrupts")]
#[unsafe(no_mangle)]
static __INTERRUPTS: [unsafe extern "C" fn(); 16] = {
    let mut table = [DefaultHandler as unsafe extern "C" fn(); 16];
    table[Interrupt::UART0_TX as usize] = UART0_TX;
    table[Interrupt::TIMER0 as usize] = TIMER0;
    table[Interrupt::DUALTIMER as usize] = DUALTIMER;
    table[Interrupt::SOFTWARE0 as usize] = SOFTWARE0;
    table[Interrupt::SOFTWARE1 as usize] = SOFTWARE1;
    table
};
