//! Chrome trace JSON. Times are microseconds, written from integers so that no digit is lost.

use super::Sink;
use super::timeline::{Category, Slice, Timeline, Track, TrackKind};
use crate::analysis::summary::Summary;
use crate::model::view::View;
use crate::trace::event::Nanos;
use crate::trace::units::exact;

const OPENING: &str = "{\"tracehost\":1,\"displayTimeUnit\":\"ns\",\"traceEvents\":[";

pub(super) struct Chrome {
    sink: Sink,
    is_open: bool,
}

impl Chrome {
    pub(super) fn new(sink: Sink) -> Self {
        Self { sink, is_open: false }
    }

    /// Writes the start of an event's JSON object. The caller adds more fields, and the closing brace.
    fn open_event(&mut self, phase: char, track: Track, name: &str) {
        let before = if std::mem::replace(&mut self.is_open, true) { "," } else { OPENING };
        write!(
            self.sink,
            "{before}\n{{\"ph\":\"{phase}\",\"pid\":{},\"tid\":{},\"name\":",
            track.group, track.id
        );
        self.sink.json(name);
    }
}

impl Timeline for Chrome {
    fn track(&mut self, track: Track, name: &str) {
        let what = match track.kind {
            TrackKind::Group => "process_name",
            kind if kind.is_counter() => return,
            _ => "thread_name",
        };
        self.open_event('M', track, what);
        write!(self.sink, ",\"args\":{{\"name\":");
        self.sink.json(name);
        write!(self.sink, "}}}}");
    }

    fn begin(&mut self, view: &View, slice: Slice) {
        let flows = || slice.starts().map(|id| ('s', id)).chain(slice.ends().map(|id| ('f', id)));
        // A flow binds to a slice, so an instant that has one is written as an empty slice.
        let is_instant = matches!(slice.category, Category::Instant | Category::Sample)
            && flows().next().is_none();
        self.open_event(if is_instant { 'i' } else { 'X' }, slice.track, slice.name);
        write!(
            self.sink,
            ",\"cat\":\"{}\",\"ts\":{}",
            slice.category.name(),
            exact(slice.begin, 3)
        );
        match is_instant {
            true => write!(self.sink, ",\"s\":\"t\""),
            false => write!(self.sink, ",\"dur\":{}", exact(slice.end - slice.begin, 3)),
        }
        // Viewers ignore the fields `net` and `self`. tracehost needs them to get the same statistics when it imports
        // this file.
        if let Some((net, own)) = slice.origin.times {
            for (label, nanos, usual) in [("net", net, slice.end - slice.begin), ("self", own, net)]
            {
                if nanos != usual {
                    write!(self.sink, ",\"{label}\":{}", exact(nanos, 3));
                }
            }
        }
        if let Some(domain) = slice.origin.site.and_then(|site| view.catalog[site].domain) {
            write!(self.sink, ",\"domain\":");
            self.sink.json(&view.catalog[domain]);
        }
        for (index, (label, value)) in slice.args.values().enumerate() {
            write!(self.sink, "{}", if index == 0 { ",\"args\":{" } else { "," });
            self.sink.json(&view.catalog[label]);
            write!(self.sink, ":");
            self.sink.json(&value);
        }
        write!(self.sink, "{}", if slice.args.values().next().is_none() { "}" } else { "}}" });
        for (phase, id) in flows() {
            let category =
                if slice.origin.arrow.is_some() { slice.category.name() } else { "flow" };
            self.open_event(phase, slice.track, category);
            write!(
                self.sink,
                ",\"cat\":\"{category}\",\"id\":\"{id:#x}\",\"bp\":\"e\",\"ts\":{}}}",
                exact(slice.begin, 3)
            );
        }
    }

    fn end(&mut self, _: Track, _: Nanos) {}

    fn counter(&mut self, track: Track, name: &str, time: Nanos, value: &serde_json::Number) {
        self.open_event('C', track, name);
        write!(self.sink, ",\"ts\":{},\"args\":{{\"value\":{value}}}}}", exact(time, 3));
    }

    fn finish(&mut self, summary: &Summary) {
        write!(self.sink, "{}\n]", if self.is_open { "" } else { OPENING });
        if let Some(origin) = summary.runs.first().and_then(|run| run.origin_ns) {
            write!(self.sink, ",\"baseTimeNanoseconds\":{origin}");
        }
        // If the scheduler's or the handlers' events were off, the spans here include time of tasks and handlers that
        // were not traced. An import could not tell, so the file is marked as inconclusive.
        let mut classes_off = summary.runs.iter().flat_map(|run| &run.classes_off);
        let is_inconclusive = summary.inconclusive || classes_off.any(|own| own.tells_what_runs());
        writeln!(self.sink, ",\"inconclusive\":{is_inconclusive}}}");
    }

    fn sink(&mut self) -> &mut Sink {
        &mut self.sink
    }
}
