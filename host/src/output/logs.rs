//! Only the log messages of a trace, as a console would show them.

use super::{Output, Sink};
use crate::model::rows::{EventRow, Rows};
use crate::model::view::View;
use crate::trace::event::Kind;
use crate::trace::text::printable;
use crate::trace::units::exact;
use std::io::Write;

pub(crate) struct Logs {
    sink: Sink,
    shows_times: bool,
}

impl Logs {
    pub(crate) fn new(writer: Box<dyn Write>, shows_times: bool) -> Self {
        Self { sink: Sink::new(writer), shows_times }
    }
}

impl Output for Logs {
    fn take(&mut self, view: &View, rows: &Rows) {
        for EventRow { event, .. } in rows.events() {
            let Kind::Log(text) = &event.kind else { continue };
            let level = event.args.values().find(|(label, _)| &view.catalog[*label] == "level");
            let level = level.as_ref().and_then(|(_, level)| level.as_str());
            let time = self.shows_times.then(|| exact(event.time, 9));
            writeln!(self.sink, "{}", line(time.as_deref(), level, text));
        }
    }

    fn sink(&mut self) -> Option<&mut Sink> {
        Some(&mut self.sink)
    }
}

pub(crate) fn line(time: Option<&str>, level: Option<&str>, text: &str) -> String {
    let time = time.map_or(String::new(), |time| format!("{} ", printable(time)));
    let level = level.map_or(String::new(), |level| format!("{:<5} ", level.to_uppercase()));
    // A panic's message has several lines.
    format!("{time}{level}{}", text.lines().map(printable).collect::<Vec<_>>().join("\n"))
}
