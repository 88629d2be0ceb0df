//! Ten tasks are killed, one after another, each in the middle of a message. That is more than
//! there are drafts, and each message after one must still arrive.
#![no_std]
#![no_main]

use mps2::Uart;

tracecore::recorder! { clock: mps2::CLOCK, bytes: 4096 }

/// Formatting it never returns: the scheduler takes over, and ends this task.
struct Fatal(u64);

impl defmt::Format for Fatal {
    fn format(&self, _: defmt::Formatter) {
        tracecore::task_switch(0);
        tracecore::rtos::task_end(self.0);
        defmt::println!("task {} is gone", self.0);
        run_task(self.0 + 1);
    }
}

fn run_task(task: u64) {
    if task > 10 {
        let Ok(()) = tracecore::Drain::take().unwrap().flush(&mut Uart::open());
        mps2::exit(0);
    }
    tracecore::task_switch(task);
    defmt::println!("never finished: {}", Fatal(task));
}

#[cortex_m_rt::entry]
fn main() -> ! {
    mps2::start_clock();
    tracecore::start();
    run_task(1);
    mps2::exit(1)
}
