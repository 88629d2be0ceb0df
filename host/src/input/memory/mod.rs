//! Reads a trace out of a running target's RAM: from an RTT channel, or from the rings themselves.
//!
//! The probe and gdb drivers each supply a `Memory`. The `Poller` searches it for a trace, and then polls what it has
//! found. The target may reset at any time, so each poll checks that the channel or the rings are still there, and
//! the search starts again if they are not.

mod logs;
mod plan;
mod rings;
mod rtt;

pub(super) use plan::Plan;

use super::launch::Report;
use super::{READ_TIMEOUT, Source};
use crate::error::{Result, fail};
use crate::trace::awaits::Ram;
use crate::trace::remark::Remark;
use logs::Logs;
use plan::Via;
use rings::Rings;
use rtt::Channel;
use std::ops::Range;
use std::time::Duration;

/// Access to a target's memory and to its core, through a probe or a gdb stub.
pub(super) trait Memory {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<()>;
    /// `address` must be aligned to 32 bits, and `bytes` must be whole 32-bit words.
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()>;
    fn reset_and_halt(&mut self) -> Result<()>;
    /// Lets the firmware run. Returns false if it has exited.
    fn run_for(&mut self, time: Duration) -> Result<bool>;
    /// Whether each read stops the firmware, while its clock may run on.
    fn halts_to_read(&self) -> bool {
        false
    }
    /// All the core's registers, in gdb's order.
    fn registers(&mut self) -> Option<Vec<u8>> {
        None
    }
    /// Serves any semihosting call of launched firmware, and adds a report if the firmware has ended. Returns true if
    /// the core was halted for a call and has been resumed.
    fn attend(&mut self, _reports: &mut Vec<Report>) -> Result<bool> {
        Ok(false)
    }
    /// Releases the target, since the capture is over.
    fn let_go(&mut self) {}
}

enum Found {
    Channel(Channel),
    Rings(Rings),
}

/// One search in so many covers all of RAM.
const SEARCHES_PER_WIDE_ONE: u32 = 16;
/// After so many searches the host rests between them, unless it has launched the firmware.
const EAGER_SEARCHES: u32 = 10;
/// After so many fruitless searches, the user is told that no trace has been found yet. Launched firmware is
/// searched with no rest between, so its limit is higher.
const PATIENT_SEARCHES: u32 = 20;
const PATIENT_SEARCHES_IF_LAUNCHED: u32 = 1000;

pub(super) struct Poller<M: Memory> {
    memory: M,
    plan: Plan,
    found: Option<Found>,
    logs: Logs,
    reports: Vec<Report>,
    /// A flight recorder has been read, or the firmware has stopped.
    is_complete: bool,
    /// Whether a semihosting call has halted the core while it recorded.
    has_halted: bool,
    searches: u32,
    notice: Option<String>,
}

impl<M: Memory + 'static> Poller<M> {
    pub(super) fn start(mut memory: M, mut plan: Plan) -> Result<Box<dyn Source>> {
        if plan.ram.is_empty() {
            fail!(
                "it is not known where the firmware's RAM is. Pass --elf, or add ram=0x20000000..0x20010000"
            );
        }
        if plan.reset {
            let is_located = plan.locate(&mut memory);
            memory.reset_and_halt()?;
            // RAM survives a reset, so the old boot's RTT blocks and rings would look valid until the new boot has
            // set them up. Erase their signatures.
            let found =
                if is_located { plan.search(&mut memory, false)? } else { Default::default() };
            let of_logs = if plan.following.is_some() { &plan.rtt_symbols[..] } else { &[] };
            for &address in found.iter().flatten().chain(of_logs) {
                memory.write(address, &[0; 4])?;
            }
        }
        Ok(Box::new(Self {
            memory,
            plan,
            found: None,
            logs: Logs::default(),
            reports: Vec::new(),
            is_complete: false,
            has_halted: false,
            searches: 0,
            notice: None,
        }))
    }

    fn find(&mut self) -> Result<Option<Found>> {
        // Now and then, search all of RAM: rings that were handed over or moved are not where a symbol points.
        let everywhere = match self.plan.following {
            // Launched firmware may never start a trace, and its logs are not read during a search. So do it ever
            // less often, and once more at the end.
            Some(_) if self.is_complete => true,
            Some(_) => self.searches >= SEARCHES_PER_WIDE_ONE && self.searches.is_power_of_two(),
            None => (self.searches + 1).is_multiple_of(SEARCHES_PER_WIDE_ONE),
        };
        let [blocks, rings] = match self.plan.locate(&mut self.memory) {
            true => self.plan.search(&mut self.memory, everywhere)?,
            false => Default::default(),
        };
        if let Some(channel) = Channel::find(&mut self.memory, &blocks, c"tracecore", &self.plan)?
            .filter(|_| self.plan.via != Some(Via::Ring))
        {
            return Ok(Some(Found::Channel(channel)));
        }
        self.searches += 1;
        let rings = if self.plan.via == Some(Via::Rtt) {
            None
        } else {
            Rings::find(&mut self.memory, &rings)?
        };
        let patience = if self.plan.following.is_some() {
            PATIENT_SEARCHES_IF_LAUNCHED
        } else {
            PATIENT_SEARCHES
        };
        if rings.is_none() && self.searches == patience {
            self.notice = Some(
                "still looking for an RTT channel called `tracecore`, or for rings that have no drain. \
                 Check that the firmware has called `tracecore::start`, and the ELF or the parameter `ram`"
                    .into(),
            );
        }
        Ok(rings.map(Found::Rings))
    }

    fn poll(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        if self.found.is_none() && self.plan.has_recorder {
            self.found = self.find()?;
            let is_polled = |found: &Found| !matches!(found, Found::Rings(rings) if rings.are_flight_recorders());
            if self.memory.halts_to_read() && self.found.as_ref().is_some_and(is_polled) {
                // The remark goes into the capture, so that decoding a saved copy also warns of the halts.
                bytes.extend(Remark::Halted.to_string().bytes());
                self.notice = Some(
                    "each read halts the core, which stretches the times of whatever it was doing"
                        .into(),
                );
            }
        }
        // If a reset or a bootloader has changed the channel or the rings, they must be searched for again.
        let is_valid = match &mut self.found {
            Some(Found::Channel(channel)) => channel.read(&mut self.memory, bytes)?,
            // The flight recorder of launched firmware is copied only by `finish`, to get the last events before the
            // end.
            Some(Found::Rings(rings))
                if rings.are_flight_recorders() && self.plan.following.is_some() =>
            {
                true
            }
            Some(Found::Rings(rings)) if rings.are_flight_recorders() => {
                self.is_complete = true;
                rings.snapshot(&mut self.memory, bytes).map(|()| false)?
            }
            Some(Found::Rings(rings)) => rings.read(&mut self.memory, bytes)?,
            None => false,
        };
        if !is_valid {
            self.found = None;
        }
        Ok(())
    }

    /// Adds a remark to the capture for each async task, which says at which `.await` the task is parked.
    fn add_parked_tasks(&mut self, bytes: &mut Vec<u8>) {
        let Some(inspector) = &self.plan.inspector else { return };
        let read = |range: &Range<u64>| {
            let mut bytes = vec![0; (range.end - range.start) as usize];
            self.memory.read(range.start, &mut bytes).ok().map(|()| (range.start, bytes))
        };
        let ram = Ram(inspector.wanted().iter().filter_map(read).collect());
        for task in inspector.inspect(&ram).unwrap_or_default() {
            bytes.extend(Remark::Parked(task.into()).to_string().bytes());
        }
    }

    fn poll_logs(&mut self) -> Result<()> {
        match (&self.plan.following, self.plan.rtt_symbols.first()) {
            (Some(flags), Some(&block)) => {
                self.logs.poll(&mut self.memory, block, flags, &mut self.reports)
            }
            _ => Ok(()),
        }
    }

    /// Serves launched firmware's semihosting calls, and finishes the capture if the firmware has ended.
    fn attend(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        let mut reports = Vec::new();
        let has_waited = self.memory.attend(&mut reports)?;
        if has_waited || !reports.is_empty() {
            // Read the RTT logs first, so that what was logged before the call is printed before the call's output.
            self.poll_logs()?;
        }
        self.has_halted |= has_waited && self.found.is_some();
        if reports.iter().any(|report| matches!(report, Report::Ended(_))) {
            self.is_complete = true;
            self.poll(bytes)?;
            self.finish(bytes);
        }
        self.reports.extend(reports);
        Ok(())
    }
}

impl<M: Memory + 'static> Source for Poller<M> {
    fn read(&mut self, bytes: &mut Vec<u8>) -> Result<bool> {
        let is_searching =
            self.found.is_none() && self.searches > EAGER_SEARCHES && self.plan.following.is_none();
        let is_running = self.memory.run_for(if is_searching {
            READ_TIMEOUT
        } else {
            Duration::from_millis(1)
        })?;
        if is_running {
            self.poll(bytes)?;
            self.poll_logs()?;
        }
        if self.is_complete {
            self.add_parked_tasks(bytes);
            self.memory.let_go();
        } else if self.plan.following.is_some() {
            self.attend(bytes)?;
        }
        Ok(is_running && !self.is_complete)
    }

    fn is_complete(&self) -> bool {
        self.is_complete
    }

    fn finish(&mut self, bytes: &mut Vec<u8>) {
        // If the target has gone, the run stays open, and the summary says so.
        let _ = match &mut self.found {
            Some(Found::Rings(rings)) if rings.are_flight_recorders() => {
                rings.snapshot(&mut self.memory, bytes)
            }
            Some(Found::Rings(rings)) => rings.close(&mut self.memory, bytes),
            Some(Found::Channel(_)) => self.poll(bytes),
            None => Ok(()),
        };
        if self.has_halted {
            // This remark is added only at the end. In mid-capture it could land inside a packet that is half read
            // from an RTT channel.
            bytes.extend(Remark::Halted.to_string().bytes());
        }
        if self.found.is_some() {
            self.add_parked_tasks(bytes);
        }
        let _ = self.poll_logs();
        self.logs.restore_modes(&mut self.memory);
        self.memory.let_go();
    }

    fn take_reports(&mut self) -> Vec<Report> {
        std::mem::take(&mut self.reports)
    }

    fn take_notice(&mut self) -> Option<String> {
        self.notice.take()
    }
}

/// After an error, `finish` is not called, and the firmware must not be left to wait for a reader of its logs.
impl<M: Memory> Drop for Poller<M> {
    fn drop(&mut self) {
        self.logs.restore_modes(&mut self.memory);
    }
}
