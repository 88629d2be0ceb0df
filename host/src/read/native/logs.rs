//! Renders `defmt` messages, with the strings in the ELF.

use super::Elf;
use super::places::short;
use crate::trace::catalog::Catalog;
use crate::trace::event::{Event, Kind};
use crate::trace::warning::Code;
use defmt_decoder::{DecodeError, Locations, StreamDecoder, Table};
use std::panic::{AssertUnwindSafe, catch_unwind};
use tracecore_wire::MAX_PAYLOAD;

#[derive(Debug)]
pub(super) struct Strings {
    table: Table,
    /// Empty without debug information.
    locations: Locations,
}

impl Strings {
    /// `None` if the firmware does not use defmt, or its symbols were stripped.
    pub(super) fn parse(elf: &[u8]) -> Option<Self> {
        let table = Table::parse(elf).ok()??;
        Some(Self { locations: table.get_locations(elf).unwrap_or_default(), table })
    }

    fn render(&self, payload: &[u8]) -> Option<Log> {
        let location = self.locations.get(&u16::from_le_bytes(*payload.first_chunk()?).into());
        let source = location.map(|location| (short(&location.file), location.line));
        match self.table.decode(payload) {
            Ok((frame, used)) if used == payload.len() => Some(Log {
                text: frame.display_message().to_string(),
                level: frame.level().map(|level| level.as_str()),
                source,
            }),
            _ if payload.len() == MAX_PAYLOAD => Some(Log {
                text: format!("(a message with more than {MAX_PAYLOAD} bytes of values)"),
                level: None,
                source,
            }),
            _ => None,
        }
    }
}

/// Renders the defmt message in `payload`, and makes `event` a log event with that text.
pub(super) fn attach(
    event: &mut Event,
    payload: &[u8],
    strings: Option<&Strings>,
    catalog: &mut Catalog,
) {
    // defmt's decoder panics on some values that firmware can log, such as a date out of range.
    let render =
        |strings: &Strings| catch_unwind(AssertUnwindSafe(|| strings.render(payload))).ok()?;
    let log = strings.and_then(render).unwrap_or_else(|| {
        catalog.warnings.add(Code::NO_LOG_STRINGS, || {
            "defmt messages are shown as bytes. For their text, pass the very ELF that was flashed, not stripped".into()
        });
        Log { text: format!("defmt {payload:02x?}"), level: None, source: None }
    });
    if let Some(level) = log.level {
        event.args.push(catalog.name("level"), level.into());
    }
    if let Some((file, line)) = log.source {
        event.args.push(catalog.name("file"), file.into());
        event.args.push(catalog.name("line"), line.into());
    }
    event.kind = Kind::Log(Box::new(log.text));
}

struct Log {
    text: String,
    level: Option<&'static str>,
    source: Option<(String, u64)>,
}

/// Decodes defmt messages that come on a channel of their own, as `defmt-rtt` sends them.
pub(crate) struct LogStream<'a> {
    decoder: Box<dyn StreamDecoder + 'a>,
    /// Whether the firmware's defmt encoding can find the next message after a damaged one.
    recovers: bool,
}

pub(crate) struct StreamedLog {
    /// As the firmware's own `timestamp!` formats it.
    pub(crate) time: Option<String>,
    pub(crate) level: Option<&'static str>,
    pub(crate) text: String,
}

impl<'a> LogStream<'a> {
    /// `None` if the firmware does not use defmt.
    pub(crate) fn of(elf: &'a Elf) -> Option<Self> {
        let table = &elf.log_strings.as_ref()?.table;
        Some(Self { decoder: table.new_stream_decoder(), recovers: table.encoding().can_recover() })
    }

    /// The messages that end in `bytes`.
    pub(crate) fn read(&mut self, bytes: &[u8]) -> Vec<StreamedLog> {
        self.decoder.received(bytes);
        let mut logs = Vec::new();
        loop {
            match catch_unwind(AssertUnwindSafe(|| self.next())) {
                Ok(Ok(log)) => logs.push(log),
                Ok(Err(DecodeError::UnexpectedEof)) => return logs,
                _ if !self.recovers => return logs,
                _ => logs.push(StreamedLog {
                    time: None,
                    level: None,
                    text: "(a message was lost)".into(),
                }),
            }
        }
    }

    fn next(&mut self) -> Result<StreamedLog, DecodeError> {
        let frame = self.decoder.decode()?;
        Ok(StreamedLog {
            time: frame.display_timestamp().map(|time| time.to_string()),
            level: frame.level().map(|level| level.as_str()),
            text: frame.display_message().to_string(),
        })
    }
}
