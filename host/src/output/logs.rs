//! Only the log messages of a trace, as a console would show them.

use super::{Output, Sink};
use crate::model::contexts::ContextId;
use crate::model::observer::{Observer, View};
use crate::trace::event::{Event, Kind};
use crate::trace::text::printable;
use crate::trace::units::exact;
use std::io::Write;

pub(crate) struct Logs(Sink);

impl Logs {
    pub(crate) fn new(writer: Box<dyn Write>) -> Self {
        Self(Sink::new(writer))
    }
}

impl Observer for Logs {
    fn event(&mut self, view: &View, event: &Event, _: Option<ContextId>) {
        if let Kind::Log(text) = &event.kind {
            let level =
                event.args.as_slice().iter().find(|(label, _)| &view.catalog[*label] == "level");
            let level = level.and_then(|(_, level)| level.as_str());
            writeln!(self.0, "{}", line(Some(&exact(event.time, 9)), level, text));
        }
    }
}

impl Output for Logs {
    fn sink(&mut self) -> Option<&mut Sink> {
        Some(&mut self.0)
    }
}

pub(crate) fn line(time: Option<&str>, level: Option<&str>, text: &str) -> String {
    let time = time.map_or(String::new(), |time| format!("{} ", printable(time)));
    let level = level.map_or(String::new(), |level| format!("{:<5} ", level.to_uppercase()));
    // A panic's message has several lines.
    format!("{time}{level}{}", text.lines().map(printable).collect::<Vec<_>>().join("\n"))
}
