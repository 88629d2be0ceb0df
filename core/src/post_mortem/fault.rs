//! Records a fault or a panic, which are the *last words* of a run. Each ring keeps some room back for them, so
//! that they get in even when it is full.

use crate::bind::{calls, sites};
use crate::record::run::running_ring;
use crate::ring::label::Label;
use core::fmt::Write;
use core::panic::PanicInfo;
use tracecore_wire::{MAX_PAYLOAD, message};

/// A payload of so many bytes fits the room that a ring keeps back, which is `KEPT_BACK` in `ring/opening.rs`.
const ASSURED_BYTES: usize = 53;

/// What went wrong, and where.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Fault {
    architecture: u8,
    cause: u64,
    pc: usize,
    address: Option<usize>,
}

impl Fault {
    /// A HardFault or another fault of a Cortex-M, at the `pc` of its exception frame.
    /// The cause and the address come from the core's registers, where it has them.
    #[cfg(any(cortex_m, doc))]
    pub fn cortex_m(pc: u32) -> Self {
        const CFSR: usize = 0xE000_ED28;
        const MMFAR: usize = 0xE000_ED34;
        const BFAR: usize = 0xE000_ED38;
        // SAFETY: every mainline core has these registers, and reading them changes nothing.
        let read = |register: usize| unsafe { (register as *const usize).read_volatile() };
        let status = if cfg!(cortex_m_mainline) { read(CFSR) } else { 0 };
        let address = [(7, MMFAR), (15, BFAR)]
            .into_iter()
            .find(|(valid, _)| status >> valid & 1 == 1)
            .map(|(_, register)| read(register));
        Self {
            architecture: message::Fault::CORTEX_M,
            cause: status as u64,
            pc: pc as usize,
            address,
        }
    }

    /// A RISC-V trap, from `mcause`, `mepc` and `mtval` or their supervisor twins.
    pub const fn riscv(cause: usize, pc: usize, value: usize) -> Self {
        // On the wire the interrupt bit is always bit 63.
        let cause = (cause << 1 >> 1) as u64 | ((cause >> (usize::BITS - 1)) as u64) << 63;
        Self { architecture: message::Fault::RISCV, cause, pc, address: Some(value) }
    }

    /// Anything else, such as a watchdog's warning. The host shows `code` as a number.
    pub const fn other(code: u32, pc: usize) -> Self {
        Self { architecture: message::Fault::OTHER, cause: code as u64, pc, address: None }
    }
}

/// Records `fault`, and [freezes](super::freeze) a flight recorder.
///
/// # Context
///
/// A handler that does not return. It gets through when the ring is full or frozen, and when it
/// has interrupted another record.
pub fn record_fault(fault: Fault) {
    if cfg!(inert) {
        return;
    }
    let Fault { architecture, cause, pc, address } = fault;
    let anchor = sites::anchor();
    let record = message::Fault {
        architecture,
        cause,
        pc: pc as u64,
        address: address.map(|address| address as u64),
        anchor,
    };
    if let Ok(payload) = postcard::to_slice(&record, &mut [0; ASSURED_BYTES]) {
        last_words(message::FAULT, payload);
    }
}

/// Records a panic's place and message, as [`record_fault`] does a fault.
///
/// It formats the message, and keeps what fits: less in a ring that is full.
pub fn record_panic(panic: &PanicInfo) {
    if cfg!(inert) {
        return;
    }
    let (file, line) =
        panic.location().map_or(("", 0), |location| (location.file(), location.line()));
    let mut text = Text::at(file.as_bytes(), line);
    let _ = write!(text, "{}", panic.message());
    last_words(message::PANIC, &text.0);
}

#[cfg(feature = "c-api")]
pub(crate) fn record_failed_assertion(file: &[u8], line: u32, what: &[u8]) {
    let mut text = Text::at(file, line);
    text.push(what);
    last_words(message::PANIC, &text.0);
}

fn last_words(kind: u32, payload: &[u8]) {
    let Some(ring) = running_ring() else { return };
    let has_room = ring.prepare_for_last_words(payload);
    let fits = if has_room { payload.len() } else { ASSURED_BYTES };
    calls::write(Label::message(kind), payload.get(..fits).unwrap_or(payload));
    calls::freeze();
}

/// The payload of a panic's record. Text that does not fit is silently cut off.
struct Text(heapless::Vec<u8, MAX_PAYLOAD>);

impl Text {
    /// Begins the payload with the line, the last 32 bytes of the file's path, and a line feed.
    fn at(file: &[u8], line: u32) -> Self {
        let mut text = Self(heapless::Vec::new());
        text.push(&line.to_le_bytes());
        text.push(&file[file.len().saturating_sub(32)..]);
        text.push(b"\n");
        text
    }

    fn push(&mut self, bytes: &[u8]) {
        let _ = bytes.iter().try_for_each(|&byte| self.0.push(byte));
    }
}

impl Write for Text {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        self.push(text.as_bytes());
        Ok(())
    }
}
