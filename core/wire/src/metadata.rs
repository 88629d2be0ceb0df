//! The records that describe the trace and are no events: their kinds, and what their bytes encode.
//!
//! A later release may add fields at the end of each payload, except of one whose fields are followed by text. The
//! types that a ring keeps have only integers of fixed width, so their bytes in memory are their encoding.

use bytemuck::{Pod, Zeroable};
use postcard::fixint::le;
use serde::{Deserialize, Serialize};

/// A [`Setup`].
pub const SETUP: u32 = 0;
/// A [`Name`].
pub const NAME: u32 = 1;
/// A [`SiteChunk`].
pub const SITE_TEXT: u32 = 2;
/// A [`Close`].
pub const CLOSE: u32 = 3;
/// Text that says why a hosted program chose its clock.
pub const CLOCK_REASON: u32 = 5;
/// A [`Ringless`].
pub const RINGLESS: u32 = 6;
/// A flight recorder has overwritten what came before its next packet. It has no bytes.
pub const OVERWRITTEN: u32 = 7;
/// A [`Name`] that the reader repeats from the ring's table. It was given at some other time than this record's.
pub const NAME_REPEATED: u32 = 8;
/// A flush begins. It has no bytes.
pub const FLUSH: u32 = 9;
/// A [`ClockCheck`].
pub const CLOCK_CHECK: u32 = 10;
/// The ring was read, or the board was reset, while it could still record. So the run went on for
/// an unknown time after its last event. It has no bytes, and comes before the close.
pub const NOT_FROZEN: u32 = 11;
/// A [`SlowPair`].
pub const SLOW_PAIR: u32 = 12;
/// The events that the core has dropped so far, in 8 bytes. It comes before the close.
pub const DROPPED: u32 = 13;
/// Added to a kind, for a record that the reader of a ring has made. Its stamp means nothing.
pub const UNTIMED: u32 = 0x80;

/// How to read a core's ticks and site indices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C, packed(4))]
pub struct Setup {
    /// The setup's number, from 1, by which checkpoints refer to it. It grows when the clock or the anchor changes.
    /// If bit 31 is set, the setup was copied while it was being changed, and is to be ignored.
    #[serde(with = "le")]
    pub generation: u32,
    /// The [hash](crate::frame::xxh32) of the table of sites.
    #[serde(with = "le")]
    pub identity: u32,
    /// At these ticks, the run was `since_ns` old.
    #[serde(with = "le")]
    pub since_ticks: u64,
    /// See `since_ticks`.
    #[serde(with = "le")]
    pub since_ns: u64,
    /// The clock counts so many ticks in `rate_seconds`; 0 if that is not known yet.
    #[serde(with = "le")]
    pub rate_ticks: u64,
    /// See `rate_ticks`.
    #[serde(with = "le")]
    pub rate_seconds: u32,
    /// After how many ticks the hardware counter wraps; 0 stands for 2^64.
    #[serde(with = "le")]
    pub period: u64,
    /// The constants here.
    #[serde(with = "le")]
    pub flags: u16,
    /// How many cores the run has; 0 if that is not known in advance.
    #[serde(with = "le")]
    pub cores: u16,
    /// The clock's name, padded with zeros.
    pub clock: [u8; 12],
    /// The first site's address. It tells how far the program was moved, and two builds with one
    /// identity seldom share it.
    #[serde(with = "le")]
    pub anchor: u64,
    /// For a paired clock, as `period` for its reference.
    #[serde(with = "le")]
    pub reference_period: u64,
    /// The reference counts so many ticks in `reference_seconds`.
    #[serde(with = "le")]
    pub reference_ticks: u64,
    /// See `reference_ticks`.
    #[serde(with = "le")]
    pub reference_seconds: u32,
}

impl Setup {
    /// A payload may end before the reference, which is then zeros.
    const BYTES_WITHOUT_REFERENCE: usize = core::mem::offset_of!(Self, reference_period);

    /// The bytes of its record.
    #[inline(always)]
    pub fn payload(&self) -> &[u8] {
        let bytes = bytemuck::bytes_of(self);
        if self.flags & Self::PAIRED == 0 { &bytes[..Self::BYTES_WITHOUT_REFERENCE] } else { bytes }
    }

    /// The setup in a record's payload.
    pub fn parse(payload: &[u8]) -> Option<Self> {
        let mut bytes = [0; size_of::<Self>()];
        bytes.iter_mut().zip(payload).for_each(|(place, byte)| *place = *byte);
        postcard::from_bytes(&bytes).ok().filter(|_| payload.len() >= Self::BYTES_WITHOUT_REFERENCE)
    }

    /// The counter stands still while the core sleeps.
    pub const STOPS_IN_SLEEP: u16 = 1;
    /// Each core has a counter of its own.
    pub const PER_CORE: u16 = 2;
    /// The sites' texts are in the stream.
    pub const NAMES_IN_STREAM: u16 = 4;
    /// There are more than [`MAX_SITES`](crate::MAX_SITES), so indices are ambiguous.
    pub const TOO_MANY_SITES: u16 = 8;
    /// The clock is paired: the core records its counter together with a reference, and those pairs give its times.
    pub const PAIRED: u16 = 16;
    /// The counter has been seen to stand still.
    pub const STOPPED: u16 = 32;
    /// A core is a thread's ring, and an operating system may preempt it unseen.
    pub const HOSTED: u16 = 64;
    /// The program promises that the counter is read in each half of its period, so no wrap is missed.
    pub const WRAPS_VOUCHED: u16 = 128;
    /// The recorder is that of the C library.
    pub const FROM_C: u16 = 256;
}

/// Something is given a name. The text follows, and may be cut inside a character.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C, packed)]
pub struct Name {
    /// One of the constants here.
    pub subject: u8,
    /// Its id or number.
    #[serde(with = "le")]
    pub id: u64,
}

impl Name {
    /// It names a task.
    pub const TASK: u8 = 1;
    /// It names an interrupt that the application numbered.
    pub const INTERRUPT: u8 = 2;
    /// It names a queue, a mutex or another object.
    pub const OBJECT: u8 = 3;
    /// It names the program that a task runs in user mode.
    pub const IMAGE: u8 = 4;
}

/// A piece of one site's [`SiteText`](crate::SiteText), for firmware that sends its names.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct SiteChunk<'a> {
    /// As in the [`Setup`].
    pub identity: u32,
    /// How many sites have a text.
    pub site_count: u32,
    /// This one's index.
    pub site: u32,
    /// Where in its text the piece begins.
    pub offset: u32,
    /// The piece.
    pub bytes: &'a [u8],
}

/// A core's run is closed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C, packed(4))]
pub struct Close {
    /// The events that a flight recorder no longer holds.
    #[serde(with = "le")]
    pub overwritten: u64,
    /// Ring slots that were left behind an unfinished record. Only format 1 left any.
    #[serde(with = "le")]
    pub stalled_slots: u32,
}

/// A clock pair that could not be written as a [`PAIR`](crate::code::PAIR). The reference was not read just before
/// the record's stamp, so this gives the count at the reading itself.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C, packed(4))]
pub struct SlowPair {
    /// The reference's ticks since the run started.
    #[serde(with = "le")]
    pub elapsed: u64,
    /// The core's own counter just before the reading, counting up.
    #[serde(with = "le")]
    pub count: u64,
    /// How many ticks later the reading was over.
    #[serde(with = "le")]
    pub width: u32,
}

/// The events so far of cores that have no ring. The first ring's packets tell of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C, packed(4))]
pub struct Ringless {
    /// Of all such cores together.
    #[serde(with = "le")]
    pub events: u64,
    /// The id of the core that had the latest such event.
    #[serde(with = "le")]
    pub core: u32,
}

/// What a reading of the clock cost when the recorder started, and why it stamps with that counter.
/// It follows a [`Setup`], whose ticks it counts.
///
/// Bits 0-6 are the choice, bit 7 says that the clock is slow, and bits 8-31 are the ticks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct ClockCheck(#[serde(with = "le")] pub u32);

impl ClockCheck {
    /// So many readings are timed together.
    pub const READINGS: u32 = 64;

    /// The application named the counter.
    pub const FIXED: u32 = 0;
    /// The clock stamps with RISC-V's `time`, because the recorder has not been given its rate.
    pub const NO_TIMEBASE: u32 = 1;
    /// `time`, because its rate came after other cores had recorded.
    pub const LATE_TIMEBASE: u32 = 2;
    /// `time`, because reading it costs little.
    pub const TIME_IS_FAST: u32 = 3;
    /// `cycle`, paired with `time`, because `time` is emulated.
    pub const CYCLE: u32 = 4;
    /// `time`, because reading `cycle` is an illegal instruction.
    pub const CYCLE_FORBIDDEN: u32 = 5;
    /// `time`, because `cycle` stands still.
    pub const CYCLE_FROZEN: u32 = 6;
    /// `time`, because reading `cycle` costs about as much.
    pub const CYCLE_IS_NO_FASTER: u32 = 7;

    /// `choice` is one of the constants here.
    #[inline(always)]
    pub fn new(ticks: u32, is_slow: bool, choice: u32) -> Self {
        Self(ticks.min(u32::MAX >> 8) << 8 | u32::from(is_slow) << 7 | choice)
    }

    /// What [`READINGS`](Self::READINGS) readings took.
    pub fn ticks(self) -> u32 {
        self.0 >> 8
    }

    /// Whether a reading takes longer than all the rest of an event.
    pub fn is_slow(self) -> bool {
        self.0 & 1 << 7 != 0
    }

    /// One of the constants here, or of a later release.
    pub fn choice(self) -> u32 {
        self.0 & 0x7F
    }
}
