//! The options of a `Decoder`.

use crate::model::filter::Filter;
use crate::output;
use crate::read::InputFormat;
use crate::read::ctf::Metadata;
use crate::read::native::Elf;
use crate::read::systemview::Description;
use std::sync::Arc;

/// How to decode. Start from [`Options::default`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The firmware's ELFs. Each stream uses the one whose hash of tracepoints matches its own. With no ELF, names
    /// come from the stream or are numbers.
    pub elves: Vec<Elf>,
    /// Leaves out what happened earlier, counted from each run's start.
    pub from_ns: Option<i64>,
    /// Leaves out what happened later.
    pub to_ns: Option<i64>,
    /// Replaces the clock's rate in the capture.
    pub clock_hz: Option<u64>,
    /// Keeps [`Format::Summary`](crate::Format::Summary) from cutting its tables to fit a screen.
    pub all_rows: bool,
    /// What to keep.
    pub filter: Filter,
    /// The names whose worst instances are wanted. In each, `*` stands for anything.
    pub explain: Vec<String>,
    /// Splits the spans that have a value with this label, by that value.
    pub group_by: Option<String>,
    /// Also gives the figures for each window of this length.
    pub window_ns: Option<u64>,
    /// What an event costs on the target, if the capture did not measure that.
    pub event_cost_ns: Option<f64>,
    /// The name of each input, for messages. If the list is empty, there is one input with no name.
    pub(crate) devices: Vec<String>,
    /// For each input, its CTF metadata.
    pub(crate) metadata: Vec<Option<Arc<Metadata>>>,
    pub(crate) description: Arc<Description>,
    pub(crate) input_format: Option<&'static InputFormat>,
    pub(crate) align: Option<String>,
    pub(crate) is_live: bool,
}

impl Options {
    pub(crate) fn style(&self) -> output::Style {
        let devices = Vec::from_iter(self.devices.iter().map(|path| file_name(path)));
        let elves =
            Vec::from_iter(self.elves.iter().flat_map(|elf| ["--elf", file_name(&elf.label)]));
        output::Style {
            fit: if self.all_rows { output::Fit::ALL } else { output::Fit::SCREEN },
            explain: self.explain.clone(),
            filter: self.filter.describe(),
            has_windows: self.window_ns.is_some(),
            title: devices.join(", "),
            command: [&["tracehost decode"][..], &devices, &elves].concat().join(" "),
        }
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
