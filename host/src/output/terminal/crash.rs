//! What a crashed run's summary opens with.

use super::{NAME_WIDTH, TEXT_WIDTH};
use crate::analysis::summary::{Crash, LastEvent};
use crate::output::{Sink, table};
use crate::trace::text::{printable, shortened};
use crate::trace::units::signed_duration;

pub(super) fn write(crash: &Crash, sink: &mut Sink) {
    let address = crash.address.map_or(String::new(), |address| format!(" (address {address:#x})"));
    let (cause, context) = (printable(&crash.cause), shortened(&crash.context, NAME_WIDTH));
    // A log's panic has no place in the source.
    if crash.pc.is_none() && crash.file.is_none() {
        return writeln!(sink, "FAULT: {cause}, at {}", signed_duration(crash.ts_ns));
    }
    writeln!(
        sink,
        "FAULT: {cause}{address}, at {} on {} in {context}",
        signed_duration(crash.ts_ns),
        crash.core
    );
    let source = crash.file.as_ref().map(|file| format!("{file}:{}", crash.line.unwrap_or(0)));
    let place: Vec<_> = [crash.function.clone(), source, crash.pc.map(|pc| format!("pc {pc:#x}"))]
        .into_iter()
        .flatten()
        .collect();
    writeln!(sink, "  at {}", printable(&place.join(", ")));
    if crash.file.is_none() {
        writeln!(
            sink,
            "  For the source line, pass the very ELF that was flashed, with its debug information."
        );
    }
    for open in &crash.open_spans {
        let line = format!("open in {} on {}: {}", open.context, open.core, open.spans.join(" > "));
        writeln!(sink, "  {}", shortened(&line, TEXT_WIDTH * 2));
    }
    let row = |event: &LastEvent| {
        let when = format!("{:>10}", signed_duration(event.ts_ns - crash.ts_ns));
        vec![
            when,
            event.core.clone(),
            shortened(&event.context, NAME_WIDTH),
            event.kind.into(),
            shortened(&event.text, 2 * NAME_WIDTH),
        ]
    };
    table::write(
        sink,
        5,
        &["Last events", "Core", "Context", "Kind", "Name"],
        crash.last_events.iter().map(row),
    );
    writeln!(sink);
}
