//! riscv64gc-unknown-linux-gnu

use tracecore::clock::{Clock, ClockSpec, Rate};
use tracecore::counters::{self, Counter};

fn rtc_count() -> u32 {
    0
}

// docs/clocks.md: impl Clock for

pub fn main() -> std::io::Result<()> {
    // docs/clocks.md: trace_to_file!
    // docs/clocks.md: select_from_perf
    Ok(())
}
