//! The warning that reading the clock takes most of an event's cost, with the cure that fits.

use crate::trace::facts::RunFacts;
use crate::trace::units::duration;
use tracecore_wire::metadata::ClockCheck;

/// The warning's text, if the run's clock is slow.
pub(super) fn of_run(facts: &RunFacts) -> Option<String> {
    let counter = facts.counter.as_ref()?;
    let reading = counter.reading.filter(|reading| reading.is_slow)?;
    if facts.is_hosted {
        return Some(on_linux(&counter.name, reading.nanos));
    }
    let cure = match reading.choice {
        ClockCheck::NO_TIMEBASE => "Give the recorder the timebase, so that it can use `cycle`",
        ClockCheck::LATE_TIMEBASE => {
            "Call `tracecore::set_rate` before other harts start, so that the recorder can use `cycle`"
        }
        ClockCheck::CYCLE_FORBIDDEN => {
            "Have the SBI set the bit CY in `mcounteren`, as OpenSBI does, so that the recorder can use `cycle`"
        }
        ClockCheck::CYCLE_FROZEN => {
            "Have the SBI clear the bit CY in `mcountinhibit`, so that the recorder can use `cycle`"
        }
        ClockCheck::CYCLE_IS_NO_FASTER => "`cycle` is no faster here, so record fewer events",
        ClockCheck::FIXED if counter.name == "time" => {
            "The SBI probably emulates it in a trap: in supervisor mode, use `UnderSbi`"
        }
        _ => "Stamp with the core's cycle counter, and make this clock its reference with `Paired`",
    };
    Some(message(&counter.name, reading.nanos, cure))
}

/// The same for a Linux program, whose recorder has already chosen the best counter that it may read.
pub(crate) fn on_linux(name: &str, nanos: f64) -> String {
    message(
        name,
        nanos,
        "Linux allows a program no faster counter here, so there is no cure but to record fewer events",
    )
}

fn message(name: &str, nanos: f64, cure: &str) -> String {
    let cost = duration(nanos.round() as u64);
    format!("reading the clock `{name}` takes {cost}, which is most of an event's cost. {cure}")
}
