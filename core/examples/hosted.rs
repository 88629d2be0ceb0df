//! Traces a workload on this machine into the file named by the first argument.

use std::sync::LazyLock;
use std::time::{Duration, Instant};
use tracecore::clock::{Clock, ClockSpec, Rate};

struct Monotonic;

impl Clock for Monotonic {
    fn spec(&self) -> ClockSpec {
        ClockSpec::new("monotonic", Rate::hz(1_000_000_000))
    }

    fn read(&self) -> u64 {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        ORIGIN.elapsed().as_nanos() as u64
    }
}

tracecore::recorder! { clock: Monotonic, bytes: 65536 }

#[tracecore::instrument(limit)]
fn count_primes(limit: u32) -> usize {
    (2..limit).filter(|n| (2..=n.isqrt()).all(|divisor| n % divisor != 0)).count()
}

fn main() -> std::io::Result<()> {
    tracecore::start();
    for round in 1..=100 {
        tracecore::counter!("primes", count_primes(round * 200));
        tracecore::idle(|| std::thread::sleep(Duration::from_millis(1)));
    }
    let mut capture = Vec::new();
    if let Some(mut drain) = tracecore::Drain::take() {
        let Ok(()) = drain.flush(&mut capture);
    }
    std::fs::write(std::env::args().nth(1).unwrap_or("capture.trace".into()), capture)
}
