//! Gets the bytes of a capture: from a file, a socket, a serial port, a debug probe or a gdb stub.
//!
//! Each driver turns a URI into a [`Source`]. A [`Container`] then undoes any compression or text encoding of a saved
//! file. A source that reads a target's rings makes the same frames as the firmware's drain would send, so later
//! stages need not know where the bytes came from.

pub(crate) mod arrivals;
mod container;
mod file;
pub(crate) mod folder;
#[cfg(any(fuzzing, test))]
pub(crate) mod fuzzing;
mod gdb;
pub(crate) mod launch;
mod memory;
#[cfg(feature = "probe")]
mod probe;
mod remains;
pub(crate) mod ring;
mod serial;
mod tcp;
mod uri;

pub(crate) use container::Container;
pub(crate) use file::cannot_read;
pub(crate) use uri::Uri;

use crate::error::{Result, fail};
use crate::trace::awaits::Inspector;
use crate::trace::code::Code;
use launch::{Launch, Report};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tracecore_wire::frame;

/// A read of a link returns after about this long even if nothing has come, so that the capture can be stopped.
const READ_TIMEOUT: Duration = Duration::from_millis(50);

/// A stream of trace bytes.
pub(crate) trait Source {
    /// Adds what has arrived, which may be nothing. Returns false when the stream has ended.
    fn read(&mut self, bytes: &mut Vec<u8>) -> Result<bool>;

    /// When the bytes of the latest read first reached the host, if a saved capture has its arrival times beside it.
    fn arrival(&self) -> Option<Duration> {
        None
    }

    /// Whether the stream ended because the source had given everything, rather than because the link was lost.
    fn is_complete(&self) -> bool {
        false
    }

    /// Adds any last bytes, when the user stops the capture.
    fn finish(&mut self, _bytes: &mut Vec<u8>) {}

    /// The logs and the exit of firmware that `tracehost run` has started, since the last call.
    fn take_reports(&mut self) -> Vec<Report> {
        Vec::new()
    }

    /// Takes a message for the user, if there is a new one.
    fn take_notice(&mut self) -> Option<String> {
        None
    }
}

/// What a driver may need beside the URI.
#[derive(Clone, Default)]
pub(crate) struct Target {
    /// The address ranges of the firmware's static data, from its ELF.
    pub(crate) ram: Vec<std::ops::Range<u64>>,
    /// Where the ELF has rings, if it has its symbols.
    pub(crate) rings: Vec<std::ops::Range<u64>>,
    /// Where the ELF has an RTT control block.
    pub(crate) rtt_blocks: Vec<u64>,
    /// Finds the firmware's async tasks in its memory, at the end of a capture.
    pub(crate) inspector: Option<Arc<dyn Inspector>>,
    /// Whether to capture from the first instruction.
    pub(crate) reset: bool,
    /// Firmware to flash first. Its logs are then read too, and the capture ends when it stops.
    pub(crate) launch: Option<Launch>,
    /// For a position-independent ELF, its code. The addresses above are then link-time addresses, and the code is
    /// used to find the offset at which the program was loaded.
    pub(crate) movable_code: Option<Arc<Code>>,
}

/// A serial port or a probe that is attached to this machine.
pub(crate) struct Device {
    pub(crate) uri: String,
    pub(crate) detail: String,
}

pub(crate) struct Driver {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    parameters: &'static [&'static str],
    can_reset: bool,
    open: fn(&Uri, &Target) -> Result<Box<dyn Source>>,
    pub(crate) list: fn() -> Vec<Device>,
}

pub(crate) const DRIVERS: &[Driver] = &[
    file::DRIVER,
    tcp::DRIVER,
    serial::DRIVER,
    #[cfg(feature = "probe")]
    probe::DRIVER,
    gdb::DRIVER,
];

pub(crate) fn driver(name: &str) -> Result<&'static Driver> {
    match DRIVERS.iter().find(|driver| driver.name == name) {
        Some(driver) => Ok(driver),
        None if name == "probe" => fail!(
            "this tracehost was built without the feature `probe`. Install it with its default features"
        ),
        None => {
            let names: Vec<_> = DRIVERS.iter().map(|driver| driver.name).collect();
            fail!("there is no driver `{name}`. Choose from: {}", names.join(", "))
        }
    }
}

pub(crate) fn open(uri: &Uri, target: &Target) -> Result<Box<dyn Source>> {
    let open = || {
        let driver = driver(&uri.driver)?;
        uri.check_parameters(driver.parameters)?;
        if target.reset && !driver.can_reset {
            fail!(
                "this driver cannot reset the target. Leave out --reset, and press the board's button"
            );
        }
        (driver.open)(uri, target)
    };
    open().map_err(|error| error.about(uri))
}

/// Returns the only item of `found`, and fails if there is none or more than one. `what` names the kind of device.
fn only<T>(mut found: Vec<T>, what: &str) -> Result<T> {
    match found.len() {
        0 => {
            fail!("no {what} is attached. Plug one in, and check that `tracehost devices` lists it")
        }
        1 => Ok(found.remove(0)),
        count => fail!("there are {count} of them. Choose one from `tracehost devices`"),
    }
}

/// Reads on to the start of the next frame, for at most half a second. Otherwise a capture that the user stops would
/// end in the middle of a frame, and seem damaged.
fn read_to_end_of_frame(source: &mut impl Source, bytes: &mut Vec<u8>) {
    let started = Instant::now();
    while started.elapsed() < Duration::from_millis(500) {
        let before = bytes.len();
        let is_open = source.read(bytes).unwrap_or(false);
        if let Some(next_frame) = memchr::memmem::find(bytes, &frame::MARKER) {
            return bytes.truncate(next_frame);
        } else if !is_open || bytes.len() == before {
            return;
        }
    }
}

/// Appends the result of one read to `bytes`. Returns false at the end of the stream. A timeout is no error.
fn read_some(reader: &mut impl std::io::Read, bytes: &mut Vec<u8>) -> std::io::Result<bool> {
    use std::io::ErrorKind::{Interrupted, TimedOut, WouldBlock};
    let start = bytes.len();
    bytes.resize(start + (1 << 16), 0);
    let result = reader.read(&mut bytes[start..]);
    bytes.truncate(start + result.as_ref().map_or(0, |count| *count));
    match result {
        Err(cause) if matches!(cause.kind(), Interrupted | TimedOut | WouldBlock) => Ok(true),
        other => other.map(|count| count > 0),
    }
}
