//! Chrome trace JSON, as kineto and others write it.

use super::gathered::{Gathered, Shape};
use super::import::{Import, Parser};
use super::json::{Piece, Splitter};
use crate::error::Result;
use crate::read::{Fit, Reader, Settings, ftrace};
use crate::trace::args::ExportedTimes;
use crate::trace::catalog::Catalog;
use crate::trace::event::Nanos;
use crate::trace::units::parse_decimal;
use crate::trace::warning::Code;
use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::LazyLock;

/// Times are kept below this, so that the sum of two cannot overflow. Counted from 1970, it is in the year 2116.
const MAX_TIME: Nanos = 1 << 62;
/// Arguments with more bytes of JSON than this are dropped, since they take up to forty times as much memory once
/// parsed.
const MAX_ARGUMENTS: usize = 1 << 18;

pub(in crate::read) fn fits(text: &[u8]) -> Fit {
    let has = |word: &str| memchr::memmem::find(text, word.as_bytes()).is_some();
    let second = text.get(1..).unwrap_or_default().trim_ascii_start().first();
    match (text.first(), second) {
        (Some(b'{'), None | Some(b'"')) | (Some(b'['), None | Some(b'{' | b',')) => {
            if has("\"traceEvents\"") || has("\"ph\"") { Fit::Yes } else { Fit::TooEarlyToSay }
        }
        _ => Fit::No,
    }
}

pub(in crate::read) fn open(settings: Settings) -> Box<dyn Reader> {
    let system = ftrace::Converter::beside_log(settings.device, 0, false);
    Box::new(Import::new(
        Chrome { splitter: Splitter::default(), system, is_own: false },
        settings.device,
    ))
}

struct Chrome {
    splitter: Splitter,
    system: ftrace::Converter,
    /// Whether tracehost exported this file. Its categories then say what kind of event each is.
    is_own: bool,
}

/// The members of one event. Each stays raw JSON, since writers differ in which values they quote, and parsing a time
/// as a float would lose digits.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields<'a> {
    #[serde(borrow)]
    ph: Option<&'a RawValue>,
    name: Option<&'a RawValue>,
    cat: Option<&'a RawValue>,
    pid: Option<&'a RawValue>,
    tid: Option<&'a RawValue>,
    ts: Option<&'a RawValue>,
    dur: Option<&'a RawValue>,
    id: Option<&'a RawValue>,
    id2: Option<&'a RawValue>,
    scope: Option<&'a RawValue>,
    bind_id: Option<&'a RawValue>,
    flow_in: Option<&'a RawValue>,
    flow_out: Option<&'a RawValue>,
    bp: Option<&'a RawValue>,
    args: Option<&'a RawValue>,
    net: Option<&'a RawValue>,
    #[serde(rename = "self")]
    own: Option<&'a RawValue>,
    domain: Option<&'a RawValue>,
}

impl Parser for Chrome {
    fn feed(&mut self, bytes: &[u8], gathered: &mut Gathered, catalog: &mut Catalog) -> Result<()> {
        self.splitter.feed(bytes, |piece| {
            match piece {
                Piece::Event(event) => return read(event, self.is_own, gathered, catalog),
                Piece::SystemLine(line) => {
                    let (line, mut events) = (serde_json::from_slice::<String>(line).unwrap_or_default(), Vec::new());
                    self.system.read(line.trim_end(), catalog, &mut events);
                    return gathered.add_events(events);
                }
                Piece::Member(b"\"tracehost\"", _) => self.is_own = true,
                Piece::Member(b"\"baseTimeNanoseconds\"", base) => {
                    gathered.base_ns = String::from_utf8_lossy(base).trim_matches('"').parse().unwrap_or(0)
                }
                Piece::Member(b"\"inconclusive\"", b"true") => catalog.warnings.add(Code::EXPORTED_LOSS, || {
                    "this was exported from a capture with loss or damage. Decode that capture to see which".into()
                }),
                Piece::Member(..) => {}
            }
            Ok(())
        })
    }

    fn finish(&mut self, gathered: &mut Gathered, catalog: &mut Catalog) -> Result<()> {
        gathered.format = "Chrome trace";
        let mut events = Vec::new();
        gathered.system = self.system.finish(catalog, &mut events);
        gathered.add_events(events)?;
        gathered.is_cut_short = !self.splitter.is_finished();
        if gathered.is_cut_short {
            catalog.warnings.add(Code::TRUNCATED, || {
                "the JSON is cut short, and events of any time may be missing. Let its writer finish".into()
            });
        }
        Ok(())
    }
}

fn read(event: &[u8], is_own: bool, gathered: &mut Gathered, catalog: &mut Catalog) -> Result<()> {
    let json = String::from_utf8_lossy(event);
    if matches!(json, Cow::Owned(_)) {
        catalog.warnings.add(Code::INVALID_TEXT, || {
            "bytes that are not UTF-8 were replaced. To keep them, convert the file to UTF-8".into()
        });
    }
    let parse = |json: &str, gathered: &mut Gathered, catalog: &mut Catalog| {
        serde_json::from_str(json).ok().map(|fields| add(&fields, is_own, gathered, catalog))
    };
    let added = parse(&json, gathered, catalog)
        .or_else(|| parse(&with_quoted_words(&json), gathered, catalog));
    let is_read = added.flatten().transpose()?.is_some();
    if !is_read {
        catalog.warnings.add(Code::UNREADABLE, || {
            let start: String = json.chars().take(80).collect();
            format!("events with bad JSON or no time were skipped. The first begins {start}")
        });
    }
    Ok(())
}

/// Puts quotes round `NaN`, `inf` and `Infinity`. Python and C write those as bare words, which is not valid JSON.
fn with_quoted_words(json: &str) -> Cow<'_, str> {
    static STRING_OR_WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\]|\\.)*"|([+-]?(?i:nan|infinity|inf))"#)
            .expect("the pattern is right")
    });
    STRING_OR_WORD.replace_all(json, |found: &Captures| match found.get(1) {
        Some(word) => format!("\"{}\"", word.as_str()),
        None => found[0].into(),
    })
}

/// Adds one event to `gathered`. `None` if the event lacks a field that its phase, `ph`, needs.
fn add(
    fields: &Fields,
    is_own: bool,
    gathered: &mut Gathered,
    catalog: &mut Catalog,
) -> Option<Result<()>> {
    let (phase, mut name, mut category) = (text(fields.ph), text(fields.name), text(fields.cat));
    let mut thread = (identifier(fields.pid), identifier(fields.tid));
    let args = match fields.args.map_or("", RawValue::get) {
        args if args.len() > MAX_ARGUMENTS => r#"{"args": "(longer than 256 KiB)"}"#,
        args => args,
    };
    let id =
        |owner: &str| hash((&category, owner, text(fields.scope), text(fields.id.or(fields.id2))));
    let is_global = fields.id2.is_some_and(|id| id.get().contains("global"));
    let async_id = || id(if is_global { "" } else { &thread.0 });
    let flow = |is_start, is_end| {
        let binds_to_next = phase == "f" && fields.bp.is_none();
        Shape::Flow { id: id(&name), is_start, is_end, binds_to_next }
    };
    let mut shape = match phase.as_str() {
        "M" => {
            note_title(&name, thread, args, gathered);
            return Some(Ok(()));
        }
        // Chrome gives no duration, or one of -1 microsecond, to a span that was still running when the trace ended.
        "X" if fields.dur.is_none() || time(fields.dur) == Some(-1000) => Shape::Unfinished,
        "X" => {
            Shape::Complete { length: time(fields.dur).filter(|&length| length >= 0)?, times: None }
        }
        "B" => Shape::Begin,
        "E" => Shape::End,
        "b" | "S" => Shape::AsyncBegin(async_id()),
        "e" | "F" => Shape::AsyncEnd(async_id()),
        "i" | "I" | "n" | "R" => Shape::Instant,
        "C" => Shape::Counter,
        "s" => flow(true, false),
        "t" => flow(true, true),
        "f" => flow(false, true),
        "" => return None,
        _ => {
            let message = || format!("events of the phase `{phase}` were skipped");
            catalog.warnings.add(Code::UNKNOWN_RECORDS, message);
            return Some(Ok(()));
        }
    };
    if is_own {
        match (category.as_str(), shape) {
            ("activity" | "state" | "wake-up", _) => return Some(Ok(())),
            ("instant", _) => shape = Shape::Instant,
            ("span" | "incomplete", Shape::Complete { length, .. }) => {
                let (net, is_complete) =
                    (time(fields.net).unwrap_or(length).clamp(0, length), category == "span");
                let own = time(fields.own).unwrap_or(net).clamp(0, net);
                shape = Shape::Complete {
                    length,
                    times: Some(ExportedTimes { net, own, complete: is_complete }),
                };
                name.truncate(
                    name.strip_suffix(" (incomplete)")
                        .filter(|_| !is_complete)
                        .unwrap_or(&name)
                        .len(),
                );
            }
            _ => {}
        }
        category = text(fields.domain);
    }
    if matches!(shape, Shape::Counter) {
        thread.1 = "counters".into();
        name.extend(fields.id.map(|id| format!(" {}", text(Some(id)))));
    }
    let begin = time(fields.ts)?;
    if fields.bind_id.is_some() {
        let (is_start, is_end) = (text(fields.flow_out) == "true", text(fields.flow_in) == "true");
        let id = hash(text(fields.bind_id));
        let flow = Shape::Flow { id, is_start, is_end, binds_to_next: false };
        let names = (name.clone(), category.clone());
        if let Err(error) = gathered.add(begin, thread.clone(), names, flow, String::new()) {
            return Some(Err(error));
        }
    }
    Some(gathered.add(begin, thread, (name, category), shape, args.into()))
}

fn note_title(
    what: &str,
    (process, thread): (String, String),
    args: &str,
    gathered: &mut Gathered,
) {
    let args: serde_json::Value = serde_json::from_str(args).unwrap_or_default();
    let title =
        |field: &str| args[field].as_str().map(|title| title.trim().chars().take(200).collect());
    match what {
        "process_name" => gathered.titles.entry((process, None)).or_default().name = title("name"),
        "process_labels" => {
            gathered.titles.entry((process, None)).or_default().labels = title("labels")
        }
        "thread_name" => {
            gathered.titles.entry((process, Some(thread))).or_default().name = title("name")
        }
        _ => {}
    }
}

fn hash(id: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(id)
}

/// A string's contents, or else the value as it is written.
fn text(value: Option<&RawValue>) -> String {
    let raw = value.map_or("", RawValue::get);
    serde_json::from_str(raw).unwrap_or_else(|_| raw.trim_matches('"').into())
}

/// A process or thread id as text. A writer that has only floats writes `1.0`, which must be the same id as `1`.
fn identifier(value: Option<&RawValue>) -> String {
    let whole = value.and_then(|own| own.get().strip_suffix(".0"));
    whole.map_or_else(|| text(value), str::to_owned)
}

/// Converts the file's microseconds to nanoseconds.
fn time(value: Option<&RawValue>) -> Option<Nanos> {
    parse_decimal(value?.get().trim_matches('"'), 3).filter(|nanos| nanos.abs() < MAX_TIME)
}
