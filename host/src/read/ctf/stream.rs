//! Cuts a stream into packets and events, and extends each event's stamp, which may have few bits, to a full time.
//!
//! Zephyr's streams have no packets, so nothing marks where an event begins. Such a stream may begin inside an event,
//! lose bytes, or end in the unused zeros of a buffer. The reader is *in step* while it knows where the next event
//! begins. To get in step, it tries each byte until several events in a row make sense from there. A stream without
//! packets is treated as one packet whose end is `u64::MAX`.

use super::fields::{Cursor, Datum};
use super::layout::{Field, Layout, Shape, StreamClass, place};
use crate::error::{Result, fail};
use crate::trace::event::{Nanos, limited};
use crate::trace::units::{counted, duration};
use crate::trace::warning::{Code, Warnings};
use std::rc::Rc;

const PACKET_MAGIC: u64 = 0xC1FC_1FC1;
/// The most bytes that an event may take, and so the furthest that the reader looks ahead.
pub(super) const WINDOW: usize = 1 << 16;
/// This many plausible events in a row prove that an event begins where the first of them does.
const PROOF: usize = 8;
/// This many zero bytes in a row are unused buffer, and not an event.
const PADDING: usize = 64;
/// Events of one boot are never out of order by more than one second divided by this, which is 10 ms. A 64-bit stamp
/// that goes back further means a reset.
const DISORDER_A_SECOND: u64 = 100;

pub(super) enum Item<'a> {
    Event {
        class: usize,
        time: Nanos,
        cpu: Option<u32>,
        data: &'a [Datum<'a>],
    },
    /// Events are missing here. It holds their number, or 0 if that is not known.
    Loss(u64),
    /// The time has gone far back, so the target was reset.
    Restart,
}

type Take<'a> = &'a mut dyn FnMut(Item);

/// The packet that is being read. Its positions are in bits from the start of the stream.
#[derive(Clone, Copy)]
struct Packet {
    class: usize,
    start: u64,
    content_end: u64,
    end: u64,
    cpu: Option<u32>,
    /// The indices of the fields `id` and `timestamp` in an event's header.
    id: Option<usize>,
    time: Option<usize>,
}

/// A time's low bits, and how many those are.
#[derive(Clone, Copy)]
struct Stamp(u64, u32);

pub(super) struct Stream {
    layout: Rc<Layout>,
    hz: u64,
    bytes: Vec<u8>,
    /// In bits: where `bytes` begin, and where the next packet or event does.
    offset: u64,
    position: u64,
    packet: Option<Packet>,
    packets: u64,
    is_in_step: bool,
    ticks: Option<u64>,
    narrowest_stamp: u32,
    discarded: Option<u64>,
    /// How many bytes were skipped as no event: before the first event, and after it.
    skipped: [u64; 2],
    has_passed_zeros: bool,
    pub(super) is_cut_short: bool,
}

impl Stream {
    pub(super) fn new(layout: Rc<Layout>, hz: Option<u64>) -> Self {
        Self {
            hz: hz.or(layout.hz).unwrap_or(1_000_000_000),
            layout,
            bytes: Vec::new(),
            offset: 0,
            position: 0,
            packet: None,
            packets: 0,
            is_in_step: false,
            ticks: None,
            narrowest_stamp: 64,
            discarded: None,
            skipped: [0; 2],
            has_passed_zeros: false,
            is_cut_short: false,
        }
    }

    pub(super) fn has_had_packets(&self) -> bool {
        self.packets > 0 && self.packet.is_none_or(|packet| packet.end != u64::MAX)
    }

    pub(super) fn feed(&mut self, more: &[u8], is_last: bool, take: Take) -> Result<()> {
        let (mut bytes, layout) = (std::mem::take(&mut self.bytes), Rc::clone(&self.layout));
        bytes.extend(more);
        let mut data = Vec::new();
        loop {
            let first = ((self.position - self.offset) / 8).min(bytes.len() as u64) as usize;
            let rest = &bytes[first..];
            if rest.len() < if is_last { 1 } else { WINDOW } {
                break;
            }
            let start = self.position / 8 * 8;
            let cursor = Cursor {
                bytes: &rest[..rest.len().min(WINDOW)],
                position: self.position % 8,
                base: self.packet.map_or(start, |packet| packet.start).wrapping_sub(start),
                is_big_endian: layout.is_big_endian,
            };
            match self.packet {
                None => self.open_packet(cursor, take)?,
                Some(packet) if self.position >= packet.content_end => {
                    self.position = packet.end;
                    self.packet = None;
                }
                Some(packet) => self.read_event(&layout, packet, cursor, &mut data, take)?,
            }
        }
        let end = self.offset + 8 * bytes.len() as u64;
        self.is_cut_short |=
            is_last && self.packet.is_some_and(|own| own.end != u64::MAX && own.content_end > end);
        let used = ((self.position - self.offset) / 8).min(bytes.len() as u64);
        drop(data);
        bytes.drain(..used as usize);
        self.bytes = bytes;
        self.offset += 8 * used;
        Ok(())
    }

    fn open_packet(&mut self, mut cursor: Cursor, take: Take) -> Result<()> {
        let (layout, start, length) = (Rc::clone(&self.layout), self.position, cursor.bytes.len());
        let (mut header, mut context) = (Vec::new(), Vec::new());
        let is_whole = cursor.read(&layout.packet_header, &mut header).is_some();
        let of_header = |name| Some(header.get(place(&layout.packet_header, name)?)?.number());
        let class = layout
            .streams
            .iter()
            .position(|own| of_header("stream_id").is_none_or(|id| id == own.id));
        let stream = &layout.streams[class.unwrap_or(0)];
        let is_whole = is_whole && cursor.read(&stream.packet_context, &mut context).is_some();
        let of_context = |name| Some(context.get(place(&stream.packet_context, name)?)?.number());
        let size = of_context("packet_size")
            .or(of_context("content_size").map(|bits| bits.div_ceil(8).saturating_mul(8)));
        let content = of_context("content_size").or(size);
        let is_sound = class.is_some()
            && of_header("magic").is_none_or(|magic| magic == PACKET_MAGIC)
            && size.zip(content).is_none_or(|(size, content)| {
                size.is_multiple_of(8)
                    && (cursor.position..=size).contains(&content)
                    && size < 1 << 40
            });
        if !is_whole || (!is_sound && is_zero(cursor.bytes)) {
            self.is_cut_short |= !is_zero(cursor.bytes);
            self.position += 8 * length as u64;
            return Ok(());
        } else if !is_sound {
            fail!(
                "the packet at byte {} does not fit the metadata. Use the metadata of the very build that recorded it",
                start / 8
            );
        }
        if let Some(place) = place(&stream.packet_context, "timestamp_begin") {
            self.advance_clock(stamp(&stream.packet_context, &context, place), take);
        }
        if let Some(count) = of_context("events_discarded") {
            let lost = count.saturating_sub(self.discarded.replace(count).unwrap_or(0));
            (lost > 0).then(|| take(Item::Loss(lost)));
        }
        let end_after = |bits: Option<u64>| bits.map_or(u64::MAX, |bits| start + bits);
        self.packet = Some(Packet {
            class: class.unwrap_or(0),
            start,
            content_end: end_after(content),
            end: end_after(size),
            cpu: of_context("cpu_id").map(|cpu| cpu as u32),
            id: place(&stream.event_header, "id"),
            time: place(&stream.event_header, "timestamp"),
        });
        self.packets += 1;
        self.is_in_step = cursor.position > 0;
        self.position += cursor.position;
        Ok(())
    }

    #[inline(always)]
    fn read_event<'a>(
        &mut self,
        layout: &Layout,
        packet: Packet,
        mut cursor: Cursor<'a>,
        data: &mut Vec<Datum<'a>>,
        take: Take,
    ) -> Result<()> {
        let (before, has_packets) = (cursor, packet.end != u64::MAX);
        let is_padding = !has_packets
            && cursor.bytes[0] == 0
            && is_zero(&cursor.bytes[..cursor.bytes.len().min(PADDING)]);
        if is_padding || !(self.is_in_step || self.find_step(packet, cursor, take)) {
            self.skip(cursor.bytes, is_padding);
            return Ok(());
        }
        match event(layout, packet, &mut cursor, data) {
            Ok((class, stamp)) if cursor.position > before.position => {
                stamp.inspect(|&stamp| self.advance_clock(stamp, take));
                let ticks = *self.ticks.get_or_insert(0);
                let time = match ticks.checked_mul(1_000_000_000) {
                    _ if self.hz == 1_000_000_000 => ticks.into(),
                    Some(product) => (product / self.hz).into(),
                    None => i128::from(ticks) * 1_000_000_000 / i128::from(self.hz),
                };
                take(Item::Event { class, time: limited(time), cpu: packet.cpu, data });
                self.position += cursor.position - before.position;
            }
            Err(Misfit::TooLong) if before.bytes.len() < WINDOW => {
                self.is_cut_short = true;
                self.position = (self.position / 8 + before.bytes.len() as u64) * 8;
            }
            _ if has_packets => {
                self.skipped[1] += (packet.content_end - self.position) / 8;
                self.position = packet.content_end;
                take(Item::Loss(0));
            }
            _ => self.skip(before.bytes, false),
        }
        Ok(())
    }

    /// Moves on by a byte or, over zeros, to where the next event could begin.
    fn skip(&mut self, bytes: &[u8], is_padding: bool) {
        let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
        let is_rest = zeros == bytes.len() && zeros < WINDOW;
        let count = if is_rest { zeros } else { zeros.saturating_sub(PADDING / 4).max(1) };
        self.has_passed_zeros |= is_padding;
        if !is_padding && !is_rest {
            self.skipped[usize::from(self.ticks.is_some())] += count as u64;
        }
        self.is_in_step = false;
        self.position = (self.position / 8 + count as u64) * 8;
    }

    /// Tests whether an event begins at `cursor`, by reading up to `PROOF` events from there, and sets `is_in_step`.
    /// Getting back in step after earlier events is reported as a loss.
    #[cold]
    fn find_step(&mut self, packet: Packet, mut cursor: Cursor, take: Take) -> bool {
        let (mut data, mut stamps) = (Vec::new(), Vec::new());
        while stamps.len() < PROOF
            && !is_zero(cursor.bytes.get((cursor.position / 8) as usize..).unwrap_or_default())
        {
            match event(&self.layout, packet, &mut cursor, &mut data) {
                Ok((_, stamp)) if data.iter().all(is_likely) => stamps.push(stamp),
                Err(Misfit::TooLong) if cursor.bytes.len() < WINDOW => break,
                _ => return false,
            }
        }
        // The last bytes of an event may parse as a whole event, but then their stamp is unlikely to be just before
        // the next event's. So the steps between stamps must be short: `is_short(pair, n)` allows 1/2^n of the
        // stamp's range.
        let is_at_start = self.position == 0;
        let is_short = |steps: &[Option<Stamp>], share: u32| match *steps {
            [Some(Stamp(earlier, bits)), Some(Stamp(later, _))] => {
                later.wrapping_sub(earlier) & mask(bits) <= mask(bits.min(48)) >> share
            }
            _ => true,
        };
        let is_orderly = stamps.windows(2).filter(|pair| !is_short(pair, 1)).count() <= 1;
        self.is_in_step = match stamps.get(..2) {
            Some(first) if is_at_start => {
                is_orderly && (is_short(first, 1) || stamps.len() < PROOF)
            }
            Some(first) => is_orderly && is_short(first, 8),
            None => is_at_start && !stamps.is_empty(),
        };
        if self.is_in_step && self.ticks.is_some() {
            self.skipped[1] += u64::from(std::mem::take(&mut self.has_passed_zeros));
            take(Item::Loss(0));
        }
        self.is_in_step
    }

    #[inline(always)]
    fn advance_clock(&mut self, Stamp(low, bits): Stamp, take: Take) {
        self.narrowest_stamp = self.narrowest_stamp.min(bits);
        let ticks = self.ticks.get_or_insert(low);
        if bits == 64 && ticks.saturating_sub(low) > (self.hz / DISORDER_A_SECOND).max(1) {
            *ticks = low;
            take(Item::Restart);
        }
        let step = low.wrapping_sub(*ticks) & mask(bits);
        // A stamp may be slightly earlier than the one before, since an interrupt can record between another event's
        // reading of the clock and its writing. Time then stands still. Taking that for a wrap would add a whole
        // period.
        let is_back = match bits {
            64 => low < *ticks,
            32.. => step > mask(bits) - (mask(bits) >> 14),
            _ => false,
        };
        *ticks = ticks.saturating_add(if is_back { 0 } else { step });
    }

    pub(super) fn warn(&self, warnings: &mut Warnings) {
        if self.is_cut_short {
            warnings.add(Code::TRUNCATED, || "the stream is cut short inside its last event or packet. The events before are whole".into());
        }
        if self.skipped[0] > 0 {
            warnings.add(Code::LATE_START, || {
                format!("the stream begins with {} that are no whole event. Start capturing before the target boots", counted(self.skipped[0], "byte"))
            });
        }
        if self.skipped[1] > 0 {
            warnings.add(Code::UNREADABLE, || {
                format!("{} do not fit the metadata. Check the link, and use the metadata of the very build", counted(self.skipped[1], "byte"))
            });
        }
        if self.discarded.is_none() {
            let period =
                (u128::from(mask(self.narrowest_stamp)) + 1) * 1_000_000_000 / u128::from(self.hz);
            let wraps = match self.narrowest_stamp {
                64 => String::new(),
                _ => format!(
                    ", nor of a silence longer than {}",
                    duration(limited(period as i128) as u64)
                ),
            };
            warnings.add(Code::LOSS_UNKNOWN, || {
                format!("this trace cannot tell of lost events{wraps}. Loss shows only where events contradict each other")
            });
        }
    }
}

enum Misfit {
    UnknownId,
    TooLong,
}

/// Reads an event's fields into `data`, and returns its class and its time.
#[inline(always)]
fn event<'a>(
    layout: &Layout,
    packet: Packet,
    cursor: &mut Cursor<'a>,
    data: &mut Vec<Datum<'a>>,
) -> std::result::Result<(usize, Option<Stamp>), Misfit> {
    let StreamClass { event_header, events, .. } = &layout.streams[packet.class];
    cursor.read(event_header, data).ok_or(Misfit::TooLong)?;
    let id = packet.id.map_or(0, |place| data[place].number());
    let in_header = packet.time.map(|place| stamp(event_header, data, place));
    let place = *events.get(&id).ok_or(Misfit::UnknownId)?;
    let class = &layout.events[place];
    cursor.read(&class.fields, data).ok_or(Misfit::TooLong)?;
    Ok((place, in_header.or_else(|| Some(stamp(&class.fields, data, class.time?)))))
}

#[inline(always)]
fn stamp(fields: &[Field], data: &[Datum], place: usize) -> Stamp {
    match &fields[place].shape {
        Shape::Integer(integer) => Stamp(data[place].number() & mask(integer.bits), integer.bits),
        _ => Stamp(0, 64),
    }
}

fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}

fn is_likely(datum: &Datum) -> bool {
    !matches!(datum, Datum::Text(text) if text.iter().any(|letter| letter.is_ascii_control() && !letter.is_ascii_whitespace()))
}
