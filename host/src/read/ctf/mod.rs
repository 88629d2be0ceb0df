//! Reads the Common Trace Format (CTF) 1.8, as far as Zephyr and barectf use it.
//!
//! A trace is a text file of metadata and one or more binary streams. `parser` turns the metadata into a `Layout`,
//! `stream` cuts a stream into events by that layout, and `zephyr` gives the events their meaning.

mod fields;
mod layout;
mod parser;
mod stream;
mod zephyr;

use super::{Fit, Reader, Settings, Start};
use crate::error::{Result, fail};
use crate::trace::catalog::Catalog;
use crate::trace::event::{Event, Nanos};
use layout::Layout;
use std::path::Path;
use std::rc::Rc;
use stream::Stream;
use tracecore_wire::frame;
use zephyr::Converter;

/// Metadata that is cut into packets, as LTTng's is, begins with this in either byte order.
const PACKETS: [[u8; 4]; 2] = [0x75D1_1D57u32.to_le_bytes(), 0x75D1_1D57u32.to_be_bytes()];

/// The text that describes a trace's streams.
#[derive(Debug)]
pub(crate) struct Metadata {
    label: String,
    text: String,
    is_in_packets: bool,
}

impl Metadata {
    /// Takes the contents of a metadata file. `None` if they do not look like CTF, as when an unrelated file happens
    /// to be called `metadata`.
    pub(crate) fn new(path: &Path, contents: &[u8]) -> Option<Self> {
        let text = encoding_rs::UTF_8.decode(contents).0.into_owned();
        let is_in_packets = PACKETS.iter().any(|magic| contents.starts_with(magic));
        let is_ctf = is_in_packets
            || ["CTF", "byte_order", "typealias", "\"preamble\""]
                .iter()
                .any(|word| text.contains(word));
        is_ctf.then(|| Self { label: path.display().to_string(), text, is_in_packets })
    }

    fn layout(&self) -> Result<Layout> {
        if self.is_in_packets {
            fail!(
                "it is cut into packets, as LTTng's is, which this tracehost does not read. Use babeltrace2"
            );
        } else if self.text.starts_with('\u{1E}') {
            fail!("it is of CTF version 2, and this tracehost reads 1.8. Use babeltrace2");
        }
        parser::parse(&self.text)
    }
}

pub(super) fn fits(start: &Start) -> Fit {
    let is_ours = start.bytes.starts_with(&frame::MARKER);
    match start.bytes.len() {
        _ if !start.has_metadata || is_ours => Fit::No,
        ..2 => Fit::TooEarlyToSay,
        _ => Fit::Yes,
    }
}

pub(super) fn open(settings: Settings) -> Box<dyn Reader> {
    Box::new(Ctf { settings, first_bytes: Vec::new(), parts: None })
}

struct Ctf {
    settings: Settings,
    /// The start of the stream. It is held until there is enough to preview, which shows what kinds of event the
    /// stream has.
    first_bytes: Vec<u8>,
    parts: Option<(Stream, Converter)>,
}

impl Ctf {
    fn read(&mut self, bytes: &[u8], is_last: bool, catalog: &mut Catalog) -> Result<()> {
        if let Some((stream, converter)) = &mut self.parts {
            return stream.feed(bytes, is_last, &mut |item| converter.convert(item, catalog));
        }
        self.first_bytes.extend(bytes);
        if is_last || self.first_bytes.len() >= stream::WINDOW {
            let first = std::mem::take(&mut self.first_bytes);
            self.parts = Some(self.preview(&first[..first.len().min(stream::WINDOW)], catalog)?);
            self.read(&first, is_last, catalog)?;
        }
        Ok(())
    }

    fn preview(&self, first: &[u8], catalog: &mut Catalog) -> Result<(Stream, Converter)> {
        let Some((metadata, number)) = &self.settings.metadata else {
            fail!(
                "a CTF stream needs its `metadata`, beside it or with --metadata. Zephyr's is in subsys/tracing/ctf/tsdl"
            )
        };
        let layout = Rc::new(metadata.layout().map_err(|error| error.about(&metadata.label))?);
        let mut converter = Converter::new(&layout, &self.settings, *number, catalog);
        let stream = || Stream::new(Rc::clone(&layout), self.settings.clock_hz);
        stream().feed(first, true, &mut |item| converter.preview(item))?;
        Ok((stream(), converter))
    }
}

impl Reader for Ctf {
    fn feed(&mut self, bytes: &[u8], catalog: &mut Catalog) -> Result<()> {
        self.read(bytes, false, catalog)
    }

    fn end(&mut self, catalog: &mut Catalog) -> Result<()> {
        self.read(&[], true, catalog)?;
        let Some((stream, converter)) = &mut self.parts else { return Ok(()) };
        if !converter.has_had_events() && !stream.has_had_packets() {
            fail!(
                "no event in this stream fits the metadata, or it is cut short before the first. Use the metadata of the very build that recorded it"
            );
        }
        stream.warn(&mut catalog.warnings);
        converter.end_run(!stream.is_cut_short, catalog);
        Ok(())
    }

    fn step(&mut self, _: &mut Catalog, events: &mut Vec<Event>) -> Result<bool> {
        if let Some((_, converter)) = &mut self.parts {
            converter.release(events);
        }
        Ok(!events.is_empty())
    }

    fn origin(&self) -> Option<Nanos> {
        self.parts.as_ref()?.1.origin
    }
}
