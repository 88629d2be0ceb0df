//! barectf, with the settings in `barectf.yaml`.
#![no_std]
#![no_main]

use costs::kernel::Hooks;

unsafe extern "C" {
    safe fn platform_start();
    safe fn platform_begin();
    safe fn platform_end();
    safe fn platform_value(value: u32);
    safe fn platform_interrupt_enter(number: u16);
    safe fn platform_interrupt_exit();
    safe fn platform_ready(task: usize);
    safe fn platform_switch(task: usize);
    safe fn platform_receive(queue: usize, level: u32);
    safe fn platform_wait(queue: usize);
    safe fn platform_idle();
    safe fn platform_finish(length: &mut u32) -> *const u8;
}

struct Barectf;

impl peers::Peer for Barectf {
    fn start() {
        platform_start();
    }

    /// An id is always a byte, so one span takes as many bytes as each of 32 would.
    fn edge(id: u32) {
        if id.is_multiple_of(2) { platform_begin() } else { platform_end() }
    }

    fn value(value: u32) {
        platform_value(value);
    }

    fn schedule(has_heap: bool) -> u32 {
        peers::schedule::<Self>(has_heap)
    }

    fn finish(send: impl FnOnce(&[u8])) {
        let mut length = 0;
        let trace = platform_finish(&mut length);
        // SAFETY: these are the closed packets, which nothing writes to again.
        send(unsafe { core::slice::from_raw_parts(trace, length as usize) });
    }
}

/// `barectf.yaml` has no records for the workload with many tasks.
impl Hooks for Barectf {
    #[inline(always)]
    fn interrupt_enter(number: u16) {
        platform_interrupt_enter(number);
    }

    #[inline(always)]
    fn interrupt_exit() {
        platform_interrupt_exit();
    }

    #[inline(always)]
    fn ready(task: usize) {
        platform_ready(task);
    }

    #[inline(always)]
    fn switch(task: usize) {
        platform_switch(task);
    }

    #[inline(always)]
    fn receive(queue: usize, level: u32) {
        platform_receive(queue, level);
    }

    #[inline(always)]
    fn wait(_: usize, queue: usize) {
        platform_wait(queue);
    }

    #[inline(always)]
    fn idle() {
        platform_idle();
    }

    #[inline(always)]
    fn value(value: u32) {
        platform_value(value);
    }

    #[inline(always)]
    fn span(inside: impl Fn()) {
        platform_begin();
        inside();
        platform_end();
    }

    fn lock(_: usize) {
        unreachable!("only the workload with many tasks calls this");
    }

    fn unlock(_: usize) {
        unreachable!("only the workload with many tasks calls this");
    }

    fn span_among_many(_: usize, _: &dyn Fn()) {
        unreachable!("only the workload with many tasks calls this");
    }
}

peers::main!(Barectf);
