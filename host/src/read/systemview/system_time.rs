//! Checks the packets' times against the kernel's own time, which the recorder sends after each sync.
//!
//! A packet has only the ticks since the packet before, so this is the only check on their sum. It finds a wrong
//! clock rate, a reset, and the *seam* in a dump of a circular buffer, where the newest packet is followed by the
//! oldest.

use super::packet::{OVERFLOW, Packet, TIME_IN_MICROSECONDS, TRACE_START, TRACE_STOP};
use crate::trace::units::duration;
use crate::trace::warning::{Code, Warnings};
use std::collections::BTreeMap;

/// The kernel's time moves in ticks of up to so many microseconds.
const KERNEL_TICK: u64 = 20_000;
/// If the kernel's time goes back to no more than this many microseconds, the target has rebooted. In a dump, a later
/// time means a seam.
const BOOT: u64 = 100_000;

/// What the kernel's time shows about a *section*: the packets from one sync to the next.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Section {
    /// The kernel's time is earlier than in the section before, so this section begins another run.
    BeginsRun,
    /// The seam is somewhere in this section. Nothing shows where, so all of its packets are left out.
    HoldsSeam,
}

/// The kernel's time at a sync, the sum of the packets' ticks at that moment, and the number of the sync.
#[derive(Clone, Copy)]
struct Reading {
    micros: u64,
    ticks: u64,
    section: u64,
}

#[derive(Default)]
pub(super) struct SystemTime {
    /// The sections that are special, by the number of their sync, counted from 1.
    pub(super) sections: BTreeMap<u64, Section>,
    syncs: u64,
    latest: Option<Reading>,
    /// Whether the recording has overflowed or stopped since the latest reading. The ticks may have wrapped unseen
    /// meanwhile, so the two times cannot be compared.
    has_had_gap: bool,
}

impl SystemTime {
    pub(super) fn note(
        &mut self,
        packet: &Packet,
        ticks: u64,
        hz: Option<u64>,
        is_dump: bool,
        warnings: &mut Warnings,
    ) {
        let mut fields = packet.fields().map(u64::from);
        match packet.id {
            TRACE_START => self.syncs += 1,
            OVERFLOW | TRACE_STOP => self.has_had_gap = true,
            TIME_IN_MICROSECONDS => {
                let micros = fields.next().unwrap_or(0) | fields.next().unwrap_or(0) << 32;
                let now = Reading { micros, ticks, section: self.syncs };
                let has_had_gap = std::mem::take(&mut self.has_had_gap);
                match self.latest.replace(now) {
                    Some(before) if micros < before.micros && before.section < now.section => {
                        self.sections.insert(now.section, Section::BeginsRun);
                        if is_dump && micros > BOOT {
                            self.sections.entry(before.section).or_insert(Section::HoldsSeam);
                            warn_of_seam(warnings);
                        }
                    }
                    // Before the scheduler starts, the kernel's time stands at 0.
                    Some(before)
                        if let Some(hz) = hz.filter(|_| !has_had_gap && before.micros > 0) =>
                    {
                        compare(before, now, hz, warnings)
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }
}

fn compare(before: Reading, now: Reading, hz: u64, warnings: &mut Warnings) {
    let by_kernel = now.micros.saturating_sub(before.micros);
    let by_packets = (now.ticks - before.ticks).saturating_mul(1_000_000) / hz;
    if by_kernel.abs_diff(by_packets) > by_kernel / 10 + KERNEL_TICK {
        warnings.add(Code::CLOCK_RATE, || {
            format!(
                "the timestamps give {} where the kernel's own time gives {}. Check that the timestamp counts in sleep, and at the rate given to SEGGER_SYSVIEW_Init",
                duration(by_packets.saturating_mul(1000)),
                duration(by_kernel.saturating_mul(1000))
            )
        });
    }
}

fn warn_of_seam(warnings: &mut Warnings) {
    warnings.add(Code::UNREADABLE, || {
        "the dump has the buffer's newest packets before its oldest. They are two runs, and the packets round \
         the seam are left out. Save the buffer from its write offset to its end, and then from its start"
            .into()
    });
}
