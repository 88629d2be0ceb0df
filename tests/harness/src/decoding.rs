//! Decodes captures through the library's public interface.

use serde_json::Value;
use std::cell::RefCell;
use std::io::{self, Write};
use std::rc::Rc;
use std::sync::LazyLock;
use tracehost::{
    Decoder, Elf, Error, Format, Options, Run, SpanStatistics, Stage, Summary, Timing,
};

/// Every one.
pub const FORMATS: [Format; 9] = {
    use Format::*;
    [Summary, Json, Events, Jsonl, Csv, Perfetto, Chrome, Html, Folded]
};

/// Options with the names of this test program's own sites.
pub fn options() -> Options {
    static OWN: LazyLock<Elf> = LazyLock::new(|| {
        Elf::parse("tests", std::fs::read(std::env::current_exe().unwrap()).unwrap()).unwrap()
    });
    let mut options = Options::default();
    options.elves.push(OWN.clone());
    options
}

/// A writer whose bytes the test can still reach.
#[derive(Clone, Default)]
pub struct Shared(pub Rc<RefCell<Vec<u8>>>);

impl Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The summary, and the output in `format`.
pub fn decode<'a>(
    chunks: impl IntoIterator<Item = &'a [u8]>,
    options: Options,
    format: Format,
) -> Result<(Summary, Vec<u8>), Error> {
    let output = Shared::default();
    let mut decoder = Decoder::writing(options, format, output.clone());
    chunks.into_iter().try_for_each(|chunk| decoder.feed(chunk))?;
    Ok((decoder.finish()?, output.0.take()))
}

/// The summary of a capture that must decode.
pub fn summary(capture: &[u8]) -> Summary {
    decode([capture], options(), Format::Json).unwrap().0
}

/// The first run of a capture that must decode, with the options that `choose` sets.
pub fn run_with(capture: &[u8], choose: impl FnOnce(&mut Options)) -> Run {
    let mut options = options();
    choose(&mut options);
    decode([capture], options, Format::Json).unwrap().0.runs.remove(0)
}

/// The only run of a capture.
pub fn run(capture: &[u8]) -> Run {
    let mut runs = summary(capture).runs;
    assert_eq!(runs.len(), 1);
    runs.remove(0)
}

/// The output of a capture that must decode.
pub fn text(capture: &[u8], format: Format) -> String {
    String::from_utf8(decode([capture], options(), format).unwrap().1).unwrap()
}

/// The objects in JSON lines.
pub fn parse_lines(lines: &[u8]) -> Vec<Value> {
    serde_json::Deserializer::from_slice(lines).into_iter().map(Result::unwrap).collect()
}

/// The events of a capture that must decode.
pub fn events(capture: &[u8]) -> Vec<Value> {
    parse_lines(text(capture, Format::Jsonl).as_bytes())
}

/// The times of the events called `name`.
pub fn times_of(events: &[Value], name: &str) -> Vec<u64> {
    events
        .iter()
        .filter(|event| event["name"] == name)
        .map(|event| event["ts_ns"].as_u64().unwrap())
        .collect()
}

/// The statistics of the spans called `name`.
pub fn span<'a>(run: &'a Run, name: &str) -> &'a SpanStatistics {
    run.spans
        .iter()
        .find(|span| span.name == name)
        .unwrap_or_else(|| panic!("no span {name} in {:#?}", run.spans))
}

/// The stage of a boot called `name`.
pub fn stage<'a>(run: &'a Run, name: &str) -> &'a Stage {
    run.stages
        .iter()
        .find(|stage| stage.name == name)
        .unwrap_or_else(|| panic!("no {name} in {:#?}", run.stages))
}

/// The timing of the span, task or interrupt called `name`.
pub fn timing<'a>(run: &'a Run, name: &str) -> &'a Timing {
    let timing = run.timing.iter().find(|timing| timing.name == name);
    timing.unwrap_or_else(|| panic!("no {name} in {:#?}", run.timing))
}

/// How long the context called `name` ran, on all cores.
pub fn run_time(run: &Run, name: &str) -> u64 {
    run.contexts.iter().filter(|context| context.name == name).map(|context| context.run_ns).sum()
}

/// Busy, idle and unknown, once their sum has been checked.
pub fn load(run: &Run, core: usize) -> [u64; 3] {
    let core = &run.cores[core];
    assert_eq!(core.busy_ns + core.idle_ns + core.unknown_ns, run.duration_ns);
    [core.busy_ns, core.idle_ns, core.unknown_ns]
}

/// Whether the summary has a warning with this code.
pub fn warns(summary: &Summary, code: &str) -> bool {
    summary.warnings.iter().any(|warning| warning.code == code)
}
