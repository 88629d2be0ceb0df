//! The events of a kernel's scheduler, for any recorder.

use core::arch::asm;
use core::hint::black_box;
use tracecore::rtos::{self, Wait};
use tracecore::{instant, span};

/// How many spans [`Hooks::span_among_many`] has. From 33 on, tracecore's head takes two bytes.
pub const SITES: usize = 200;

/// What a kernel tells its recorder. Each records one event, but a span two, with `inside` between.
pub trait Hooks {
    fn interrupt_enter(number: u16);
    fn interrupt_exit();
    fn ready(task: usize);
    fn switch(task: usize);
    fn receive(queue: usize, level: u32);
    fn wait(task: usize, queue: usize);
    fn idle();
    fn lock(mutex: usize);
    fn unlock(mutex: usize);
    fn value(value: u32);
    fn span(inside: impl Fn());
    fn span_among_many(site: usize, inside: &dyn Fn());
}

/// A workload, with the addresses that its kernel has.
#[derive(Clone, Copy)]
pub struct Kernel {
    /// Where its static data begins.
    pub data: usize,
    /// With a heap, it has 40 tasks there, mutexes, values and [`SITES`] spans. Without, it has
    /// 8 tasks, 4 queues and one span.
    pub heap: Option<usize>,
}

impl Kernel {
    pub const fn events_per_round(self) -> u32 {
        if self.heap.is_some() { 12 } else { 9 }
    }

    /// An interrupt wakes a task, which takes an item, works on it and blocks again. `pause` follows each event.
    #[inline(always)]
    pub fn round<H: Hooks>(self, round: usize, pause: impl Fn() + Copy) {
        // A control block lies beside its task's stack. The order is neither of those in memory.
        let task = black_box(match self.heap {
            None => self.data + 0x200 + round * 3 % 8 * 0x468,
            Some(heap) => heap + round * 17 % 40 * 0x1468,
        });
        let queue = black_box(self.data + round % 4 * 0x50);
        let level = black_box(round as u32 % 3);

        H::interrupt_enter(black_box(21));
        pause();
        H::ready(task);
        pause();
        H::interrupt_exit();
        pause();
        H::switch(task);
        pause();
        H::receive(queue, level);
        pause();
        if let Some(heap) = self.heap {
            let mutex = black_box(heap + 0x4_0000 + round % 5 * 0x50);
            H::lock(mutex);
            pause();
            H::span_among_many(round * 7 % SITES, &|| {
                pause();
                H::value(black_box(round as u32 * 37));
                pause();
            });
            pause();
            H::unlock(mutex);
        } else {
            H::span(pause);
        }
        pause();
        H::wait(task, queue);
        pause();
        H::idle();
        pause();
    }
}

/// A table of [`SITES`] functions, each with its own copy of `$site` round a call.
///
/// Each has a name of its own, because sites are numbered in the order of their symbols. Closures
/// would differ only in a hash, which changes with the checkout's path, and the figures with it.
macro_rules! functions {
    (row $row:ident, $site:expr, [$($column:ident)*]) => {{
        const $row: Row = [$({
            fn $column(inside: &dyn Fn()) {
                let _site = $site;
                inside();
                // So that no two are merged, and no call is a jump.
                // SAFETY: it does nothing.
                unsafe { asm!(concat!("/* ", stringify!($row $column), " */"), options(nostack)) };
            }
            $column
        }),*];
        $row
    }};
    ($site:expr) => { functions!($site, [a b c d e f g h i j], [A B C D E F G H I J K L M N O P Q R S T]) };
    ($site:expr, $columns:tt, [$($row:ident)*]) => { [$(functions!(row $row, $site, $columns)),*] };
}
type Row = [fn(&dyn Fn()); 10];
type Functions = [Row; SITES / 10];

/// The public API, with its default features.
pub struct Tracecore;

impl Hooks for Tracecore {
    #[inline(always)]
    fn interrupt_enter(number: u16) {
        tracecore::interrupt_enter(number);
    }

    #[inline(always)]
    fn interrupt_exit() {
        tracecore::interrupt_exit();
    }

    #[inline(always)]
    fn ready(task: usize) {
        tracecore::task_ready(task as u64);
    }

    #[inline(always)]
    fn switch(task: usize) {
        tracecore::task_switch(task as u64);
    }

    #[inline(always)]
    fn receive(queue: usize, level: u32) {
        rtos::queue_receive(queue as u64, level);
    }

    #[inline(always)]
    fn wait(_: usize, queue: usize) {
        rtos::task_wait(Wait::Receive(queue as u64));
    }

    #[inline(always)]
    fn idle() {
        tracecore::idle_begin();
    }

    #[inline(always)]
    fn lock(mutex: usize) {
        rtos::mutex_lock(mutex as u64);
    }

    #[inline(always)]
    fn unlock(mutex: usize) {
        rtos::mutex_unlock(mutex as u64);
    }

    #[inline(always)]
    fn value(value: u32) {
        instant!("value", value);
    }

    #[inline(always)]
    fn span(inside: impl Fn()) {
        let _span = span!("work");
        inside();
    }

    // A site is in the program even if nothing reaches it, so these have a feature.
    #[cfg(not(feature = "many"))]
    fn span_among_many(_: usize, _: &dyn Fn()) {
        unreachable!("build with the feature `many`");
    }

    #[cfg(feature = "many")]
    #[inline(always)]
    fn span_among_many(site: usize, inside: &dyn Fn()) {
        let functions: &Functions = &const { functions!(span!("one of many")) };
        functions[site / 10][site % 10](inside);
    }
}

/// The kernel's own part of the cost: it has each number at hand, and records nothing.
pub struct Untraced;

#[inline(always)]
fn keep(number: usize) {
    // SAFETY: it does nothing.
    unsafe { asm!("/* {0} */", in(reg) number, options(nostack, preserves_flags)) };
}

impl Hooks for Untraced {
    #[inline(always)]
    fn interrupt_enter(number: u16) {
        keep(number.into());
    }

    #[inline(always)]
    fn interrupt_exit() {}

    #[inline(always)]
    fn ready(task: usize) {
        keep(task);
    }

    #[inline(always)]
    fn switch(task: usize) {
        keep(task);
    }

    #[inline(always)]
    fn receive(queue: usize, level: u32) {
        keep(queue);
        keep(level as usize);
    }

    #[inline(always)]
    fn wait(_: usize, queue: usize) {
        keep(queue);
    }

    #[inline(always)]
    fn idle() {}

    #[inline(always)]
    fn lock(mutex: usize) {
        keep(mutex);
    }

    #[inline(always)]
    fn unlock(mutex: usize) {
        keep(mutex);
    }

    #[inline(always)]
    fn value(value: u32) {
        keep(value as usize);
    }

    #[inline(always)]
    fn span(inside: impl Fn()) {
        inside();
    }

    #[inline(always)]
    fn span_among_many(site: usize, inside: &dyn Fn()) {
        let functions: &Functions = &const { functions!(()) };
        functions[site / 10][site % 10](inside);
    }
}
