//! The driver for `embassy-time`, which a chip's HAL would supply. It reads the trace clock, and
//! sets its alarms on the dual timer.

use core::cell::RefCell;
use core::task::Waker;
use embassy_sync::blocking_mutex::CriticalSectionMutex;
use embassy_time_driver::Driver;
use embassy_time_queue_utils::Queue;
use mps2::{Register, Timer, interrupt};

pub const TICKS_PER_MICROSECOND: u32 = mps2::HZ / 1_000_000;

struct Alarms(CriticalSectionMutex<RefCell<Queue>>);

embassy_time_driver::time_driver_impl!(
    static ALARMS: Alarms = Alarms(CriticalSectionMutex::new(RefCell::new(Queue::new())))
);

impl Alarms {
    /// Wakes the tasks that are due, and sets the alarm for the next one.
    fn rearm(&self, queue: &mut Queue) {
        let now = self.now();
        let microseconds = (queue.next_expiration(now) - now).min(1_000_000) as u32;
        Timer::DUALTIMER.stop();
        Timer::DUALTIMER.start(microseconds * TICKS_PER_MICROSECOND);
    }
}

impl Driver for Alarms {
    /// It wraps after 171 s, which no run reaches.
    fn now(&self) -> u64 {
        // SAFETY: it is the count of timer 1, which `start_clock` set to a hundredth of a second.
        let count = unsafe { Register::at(0x4000_1004) }.read();
        ((mps2::HZ / 100).wrapping_sub(count) / TICKS_PER_MICROSECOND).into()
    }

    fn schedule_wake(&self, at: u64, waker: &Waker) {
        self.0.lock(|queue| {
            let queue = &mut queue.borrow_mut();
            if queue.schedule_wake(at, waker) {
                self.rearm(queue);
            }
        });
    }
}

#[interrupt]
fn DUALTIMER() {
    ALARMS.0.lock(|queue| ALARMS.rearm(&mut queue.borrow_mut()));
}
