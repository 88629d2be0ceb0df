//! Traces a workload on this machine into the file named by the first argument.

use std::thread;

#[tracecore::instrument(limit)]
fn count_primes(limit: u32) -> usize {
    (2..limit).filter(|n| (2..=n.isqrt()).all(|divisor| n % divisor != 0)).count()
}

fn main() -> std::io::Result<()> {
    tracecore::trace_to_file!(std::env::args().nth(1).unwrap_or("capture.trace".into()))?;
    let _span = tracecore::span!("all work");
    thread::scope(|scope| {
        for (name, step) in [("small primes", 100), ("large primes", 500)] {
            let work = move || {
                (1..=100)
                    .for_each(|round| tracecore::counter!("primes", count_primes(round * step)))
            };
            thread::Builder::new().name(name.into()).spawn_scoped(scope, work)?;
        }
        Ok(())
    })
}
