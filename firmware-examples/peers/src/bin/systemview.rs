//! SEGGER SystemView, with the settings in `c/SEGGER_SYSVIEW_Conf.h`.
#![no_std]
#![no_main]

use core::ptr::null;
use costs::kernel::Hooks;

/// Lower ids are SystemView's own.
const FIRST_ID: u32 = 32;

unsafe extern "C" {
    fn SEGGER_SYSVIEW_Init(clock_hz: u32, cpu_hz: u32, os: *const (), describe: *const ());
    safe fn SEGGER_SYSVIEW_SetRAMBase(address: u32);
    safe fn SEGGER_SYSVIEW_Start();
    safe fn systemview_interrupt_enter();
    safe fn systemview_interrupt_exit();
    safe fn systemview_ready(task: usize);
    safe fn systemview_switch(task: usize);
    safe fn systemview_wait(task: usize);
    safe fn systemview_idle();
    safe fn systemview_object(id: u32, object: usize);
    safe fn systemview_level(id: u32, queue: usize, level: u32);
    safe fn systemview_edge(id: u32);
    safe fn systemview_value(id: u32, value: u32);
}

struct SystemView;

impl peers::Peer for SystemView {
    fn start() {
        // SAFETY: both pointers may be null.
        unsafe { SEGGER_SYSVIEW_Init(peers::HZ, peers::HZ, null(), null()) };
        SEGGER_SYSVIEW_SetRAMBase(peers::RAM);
        SEGGER_SYSVIEW_Start();
    }

    fn edge(id: u32) {
        systemview_edge(FIRST_ID + id);
    }

    fn value(value: u32) {
        systemview_value(FIRST_ID + peers::EDGE_IDS, value);
    }

    fn schedule(has_heap: bool) -> u32 {
        peers::schedule::<Self>(has_heap)
    }

    fn finish(send: impl FnOnce(&[u8])) {
        // SAFETY: `start` set up channel 1, and the run is over.
        send(unsafe { peers::rtt::written(1) });
    }
}

/// The calls that SystemView's own ports for kernels make.
impl Hooks for SystemView {
    /// It reads the number from the core.
    #[inline(always)]
    fn interrupt_enter(_: u16) {
        systemview_interrupt_enter();
    }

    #[inline(always)]
    fn interrupt_exit() {
        systemview_interrupt_exit();
    }

    #[inline(always)]
    fn ready(task: usize) {
        systemview_ready(task);
    }

    #[inline(always)]
    fn switch(task: usize) {
        systemview_switch(task);
    }

    #[inline(always)]
    fn receive(queue: usize, level: u32) {
        systemview_level(FIRST_ID, queue, level);
    }

    #[inline(always)]
    fn wait(task: usize, _: usize) {
        systemview_wait(task);
    }

    #[inline(always)]
    fn idle() {
        systemview_idle();
    }

    #[inline(always)]
    fn lock(mutex: usize) {
        systemview_object(FIRST_ID + 1, mutex);
    }

    #[inline(always)]
    fn unlock(mutex: usize) {
        systemview_object(FIRST_ID + 2, mutex);
    }

    #[inline(always)]
    fn value(value: u32) {
        systemview_value(FIRST_ID + 3, value);
    }

    #[inline(always)]
    fn span(inside: impl Fn()) {
        systemview_edge(FIRST_ID + 4);
        inside();
        systemview_edge(FIRST_ID + 5);
    }

    /// Its ids are of one byte here, so 200 spans share those of 32.
    #[inline(always)]
    fn span_among_many(site: usize, inside: &dyn Fn()) {
        let begin = FIRST_ID + 6 + 2 * (site as u32 % 32);
        systemview_edge(begin);
        costs::kernel::Untraced::span_among_many(site, inside);
        systemview_edge(begin + 1);
    }
}

peers::main!(SystemView);
