//! A Perfetto trace beside babeltrace2's text. Both go to stdout, and no disk is timed.

use super::RUNS;
use super::capture::Capture;
use super::ctf::Ctf;
use crate::bench::Figure;
use crate::bench::search::fastest;
use crate::process::Running;
use crate::tracehost::Tracehost;
use anyhow::{Context, Result, ensure};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

type Count = fn(&mut dyn BufRead) -> Result<u64>;

pub(super) fn measure(tracehost: &Tracehost, capture: &Capture, ctf: &Ctf) -> Result<Vec<Figure>> {
    let events = capture.shape.events;
    let figure = |subject, command: &mut Command, count: Count, expected| {
        let mut running = Running::spawn(command.stdout(Stdio::piped()))?;
        let output = running.child().stdout.take().context("there is no pipe")?;
        let written = count(&mut BufReader::new(output))?;
        ensure!(written == expected, "{subject} wrote {written} entries, not {expected}");
        let seconds = fastest(RUNS, command.stdout(Stdio::null()))?;
        Ok(Figure::new("export_events_per_s", subject, events as f64 / seconds))
    };
    // Ten events make an instant, and the edges of three spans and of three stretches of the
    // core's time. `main` has the first stretch, and the last ends with the run.
    let edges = events / 10 * 13 + 2;
    let mut export = capture.decode(tracehost);
    Ok(vec![
        figure("tracehost", export.args(["--format", "perfetto"]), timed_packets, edges)?,
        figure("babeltrace2", &mut ctf.babeltrace2(), lines, events)?,
    ])
}

pub(super) fn lines(text: &mut dyn BufRead) -> Result<u64> {
    let mut count = 0;
    while text.skip_until(b'\n')? > 0 {
        count += 1;
    }
    Ok(count)
}

fn timed_packets(trace: &mut dyn BufRead) -> Result<u64> {
    const PACKET: u8 = 1 << 3 | 2;
    const TIMESTAMP: u8 = 8 << 3;
    let (mut count, mut head, mut packet) = (0, [0; 2], Vec::new());
    while !trace.fill_buf()?.is_empty() {
        trace.read_exact(&mut head)?;
        // The workload's packets are so short that the length is one byte.
        ensure!(head[0] == PACKET && head[1] < 0x80, "{head:x?} begins no short packet");
        packet.resize(head[1].into(), 0);
        trace.read_exact(&mut packet)?;
        count += u64::from(packet.first() == Some(&TIMESTAMP));
    }
    Ok(count)
}
