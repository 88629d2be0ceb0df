//! Parses SystemView's packets. Each is an id, a payload, and the ticks since the packet before. Numbers are varints.

use std::io::{self, BufRead, ErrorKind, Read};

/// A *sync*: ten packets that are only the id 0. A reader that has lost its place knows that a packet begins after
/// it.
pub(super) const SYNC: [u8; 10] = [0; 10];

pub(super) const OVERFLOW: u32 = 1;
pub(super) const INTERRUPT_ENTER: u32 = 2;
pub(super) const INTERRUPT_EXIT: u32 = 3;
pub(super) const TASK_RUNS: u32 = 4;
pub(super) const TASK_LEAVES: u32 = 5;
pub(super) const TASK_READY: u32 = 6;
pub(super) const TASK_BLOCKS: u32 = 7;
pub(super) const TASK_CREATED: u32 = 8;
pub(super) const TASK_INFO: u32 = 9;
pub(super) const TRACE_START: u32 = 10;
pub(super) const TRACE_STOP: u32 = 11;
const TIME_IN_CYCLES: u32 = 12;
pub(super) const TIME_IN_MICROSECONDS: u32 = 13;
pub(super) const DESCRIPTION: u32 = 14;
pub(super) const MARKER_START: u32 = 15;
pub(super) const MARKER_STOP: u32 = 16;
pub(super) const IDLE: u32 = 17;
pub(super) const INTERRUPT_TO_SCHEDULER: u32 = 18;
pub(super) const TIMER_ENTER: u32 = 19;
pub(super) const TIMER_EXIT: u32 = 20;
const STACK_INFO: u32 = 21;
pub(super) const MODULE: u32 = 22;
pub(super) const DATA_SAMPLE: u32 = 23;
/// Packets with this id or a higher one have a length before their payload. For lower ids, the id implies the fields.
pub(super) const INIT: u32 = 24;
pub(super) const RESOURCE_NAME: u32 = 25;
pub(super) const MESSAGE: u32 = 26;
pub(super) const END_OF_CALL: u32 = 28;
pub(super) const TASK_ENDED: u32 = 29;
/// Its payload begins with a second id.
pub(super) const EXTENDED: u32 = 31;
pub(super) const FIRST_CALL: u32 = 32;

// The second ids of an extended packet.
pub(super) const MARK: u32 = 0;
pub(super) const MARKER_NAME: u32 = 1;
pub(super) const ALLOCATE: u32 = 3;
pub(super) const ALLOCATE_WITH_TAG: u32 = 4;
pub(super) const FREE: u32 = 5;
pub(super) const DATA_NAME: u32 = 6;

const MAX_PAYLOAD: u32 = 1 << 14;

#[derive(Default)]
pub(super) struct Packet {
    pub(super) id: u32,
    payload: Vec<u8>,
    pub(super) ticks: u32,
    /// Whether at least a sync's worth of zeros came just before this packet.
    pub(super) follows_sync: bool,
}

impl Packet {
    /// Replaces this by the next packet. Returns false at the end of the input.
    pub(super) fn read(&mut self, input: &mut impl BufRead) -> io::Result<bool> {
        self.id = 0;
        let mut zeros = 0;
        while self.id == 0 {
            self.follows_sync = zeros >= SYNC.len();
            zeros += 1;
            if input.fill_buf()?.is_empty() {
                return Ok(false);
            }
            self.id = number(input)?;
        }
        self.payload.clear();
        let (numbers, has_text) = match self.id {
            INIT.. => {
                let length = number(input)?;
                self.keep(length, input)?;
                (0, false)
            }
            INTERRUPT_EXIT
            | TASK_LEAVES
            | TRACE_START
            | TRACE_STOP
            | IDLE
            | INTERRUPT_TO_SCHEDULER
            | TIMER_EXIT => (0, false),
            DESCRIPTION => (0, true),
            TASK_INFO | MODULE => (2, true),
            TASK_BLOCKS | TIME_IN_MICROSECONDS | DATA_SAMPLE => (2, false),
            STACK_INFO => (4, false),
            OVERFLOW | INTERRUPT_ENTER | TASK_RUNS | TASK_READY | TASK_CREATED | TIME_IN_CYCLES
            | MARKER_START | MARKER_STOP | TIMER_ENTER | 0 => (1, false),
        };
        for _ in 0..numbers {
            number(&mut Copying(input, &mut self.payload))?;
        }
        if has_text {
            let length = text_length(&mut Copying(input, &mut self.payload))?;
            self.keep(length, input)?;
        }
        self.ticks = number(input)?;
        Ok(true)
    }

    fn keep(&mut self, length: u32, input: &mut impl Read) -> io::Result<()> {
        if length > MAX_PAYLOAD {
            return Err(ErrorKind::InvalidData.into());
        }
        let start = self.payload.len();
        self.payload.resize(start + length as usize, 0);
        input.read_exact(&mut self.payload[start..])
    }

    pub(super) fn fields(&self) -> Fields<'_> {
        Fields(&self.payload)
    }
}

/// What is left of a payload. As an iterator, it gives numbers.
pub(super) struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    pub(super) fn text(&mut self) -> Option<String> {
        let length = text_length(&mut self.0).ok()?;
        Some(String::from_utf8_lossy(self.0.split_off(..length as usize)?).into())
    }
}

impl Iterator for Fields<'_> {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        number(&mut self.0).ok()
    }
}

/// Whether `bytes` begin as a recording does: with a sync, `TRACE_START` and then `INIT`.
pub(super) fn opens_a_recording(bytes: &[u8]) -> bool {
    let mut numbers = Fields(bytes.strip_prefix(&SYNC).unwrap_or_default());
    numbers.next() == Some(TRACE_START) && numbers.nth(1) == Some(INIT)
}

/// A reader that also appends all that it reads to a vector.
struct Copying<'a, R>(&'a mut R, &'a mut Vec<u8>);

impl<R: Read> Read for Copying<'_, R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.read(bytes).inspect(|&count| self.1.extend(&bytes[..count]))
    }
}

fn byte(input: &mut impl Read) -> io::Result<u8> {
    let mut byte = [0];
    input.read_exact(&mut byte).map(|()| byte[0])
}

fn number(input: &mut impl Read) -> io::Result<u32> {
    let mut number = 0;
    for shift in (0..35).step_by(7) {
        let byte = byte(input)?;
        number |= u32::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err(ErrorKind::InvalidData.into())
}

fn text_length(input: &mut impl Read) -> io::Result<u32> {
    Ok(match byte(input)? {
        255 => long_length([byte(input)?, byte(input)?]),
        length => length.into(),
    })
}

/// Decodes the two bytes that give the length of a long text. They are big-endian since V3.60. Before that they were
/// little-endian, and were used only for lengths from 255 on. No packet gives the recorder's version, but the wrong
/// order makes a text thousands of bytes long, so the smaller of the possible lengths is taken.
fn long_length(bytes: [u8; 2]) -> u32 {
    let (new, old) = (u16::from_be_bytes(bytes), u16::from_le_bytes(bytes));
    u32::from(if old >= 255 { new.min(old) } else { new })
}
