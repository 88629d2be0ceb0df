//! The tables of system calls, exceptions, masked interrupts and firmware.

use super::resources::unless_zero;
use super::table::{Fit, NONE, Row, Table, figure, longest, or_none, text};
use crate::analysis::summary::{FirmwareTrap, InterruptsOff, Run, Trap};
use crate::trace::units::{duration, grouped, percent};
use std::cmp::Reverse;

pub(super) fn system_calls(run: &Run, fit: Fit) -> Table {
    traps(("system-calls", "System calls", "System call"), &run.system_calls, fit)
}

pub(super) fn exceptions(run: &Run, fit: Fit) -> Table {
    traps(("exceptions", "Exceptions", "Exception"), &run.exceptions, fit)
}

fn traps(
    (id, title, heading): (&'static str, &'static str, &str),
    traps: &[Trap],
    fit: Fit,
) -> Table {
    let row = |trap: &Trap| {
        let time = |nanos| or_none((trap.count > 0).then(|| duration(nanos)));
        let cells = [
            fit.long_name(&trap.name),
            grouped(trap.count),
            unless_zero(trap.failures),
            time(trap.net_ns),
            time(trap.total_ns),
            time(trap.total_ns / trap.count.max(1)),
            time(trap.max_ns),
            unless_zero(trap.incomplete),
            or_none(trap.address.map(|address| format!("{address:#x}"))),
        ];
        Row { moment: trap.worst_ns, ..Row::of(cells) }
    };
    let columns = [
        text(heading, "A system call's handler or number, or an exception's cause"),
        figure("Count", "Complete ones. Only they are in the times"),
        figure("Failed", "Those with a result from -4095 to -1").optional(),
        figure("Net", "The time for which their tasks ran in them"),
        figure("Total", "With the time preempted or blocked"),
        figure("Mean", "The mean wall time"),
        figure("Max", "The longest"),
        figure("Incomplete", "Those that a gap, their task's end or an edge of the capture cut")
            .optional(),
        figure("Its address", "The address that the longest concerned").optional(),
    ];
    Table::new(id, title, columns).with_rows(traps, fit.rows, row)
}

pub(super) fn interrupts_off(run: &Run, fit: Fit) -> Table {
    let row = |own: &&InterruptsOff| {
        let cells = [
            fit.long_name(&own.name),
            grouped(own.count),
            duration(own.total_ns),
            longest(Some(own.max_ns), own.unfinished_ns),
            if run.cores.len() > 1 { fit.name(&own.core) } else { NONE.into() },
            or_none(own.source.as_deref().map(|source| fit.long_name(source))),
        ];
        Row { moment: Some(own.worst_ns), ..Row::of(cells) }
    };
    let columns = [
        text("Interrupts off by", "The function that masked them"),
        figure("Count", "Complete stretches. Idling ends one, and waking begins another"),
        figure("Total", "Their sum, on all cores"),
        figure("Max", "The longest. > marks one whose end was not seen"),
        text("On", "The core of the longest").optional(),
        text("From", "The line that began it").optional(),
    ];
    // Times with interrupts off that never ended count in the order too, since such a time may be the hang that the
    // reader is looking for.
    let mut callers: Vec<_> = run.interrupts_off.iter().collect();
    callers.sort_by_key(|own| Reverse(own.longest_ns()));
    Table::new("interrupts-off", "Interrupts off", columns).with_rows(&callers, fit.rows, row)
}

pub(super) fn firmware(run: &Run, fit: Fit) -> Table {
    let known =
        run.cores.iter().map(|core| core.busy_ns + core.idle_ns).fold(0, u64::saturating_add);
    let row = |trap: &FirmwareTrap| {
        let cells = [
            fit.name(&trap.name),
            grouped(trap.count),
            duration(trap.total_ns),
            percent(trap.total_ns, known),
            duration(trap.total_ns / trap.count.max(1)),
            or_none(trap.max_ns.map(duration)),
        ];
        Row { moment: trap.worst_ns, ..Row::of(cells) }
    };
    let columns = [
        text("Firmware", "An SBI call, an interrupt or an exception that machine mode handled"),
        figure("Count", "On all cores"),
        figure("Total", "The time that the kernel did not have"),
        figure("Share", "Of all cores' known time"),
        figure("Mean", "From the firmware's first hook to its last"),
        figure("Max", "The longest"),
    ];
    let note = "Emulated counter reads are only counted, so their time is also in that of the code that read.";
    let note = run.firmware.iter().any(|trap| trap.max_ns.is_none()).then(|| note.into());
    Table::new("firmware", "Firmware", columns)
        .with_rows(&run.firmware, fit.rows, row)
        .with_notes(note)
}
