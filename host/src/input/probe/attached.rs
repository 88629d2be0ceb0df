//! The `Memory` of one core, through a probe. It also starts launched firmware, and notices when that has stopped.

use super::{deepest, semihosting};
use crate::error::{Error, Result, fail};
use crate::input::launch::{Ending, Launch, Report};
use crate::input::memory::Memory;
use probe_rs::architecture::riscv::communication_interface::{
    MemoryAccessConfig, MemoryAccessMethod, RiscvBusAccess,
};
use probe_rs::{
    BreakpointCause, Core, CoreStatus, HaltReason, MemoryInterface, Session, VectorCatchCondition,
};
use std::ops::Range;
use std::time::{Duration, Instant};

const HALT_TIMEOUT: Duration = Duration::from_secs(1);
const DHCSR: u64 = 0xE000_EDF0;
/// The value for DHCSR that turns halting debug off: the register's write key, and no other bit.
const DEBUG_OFF: u32 = 0xA05F_0000;
/// The low nine bits of this register are the number of the active exception.
const ICSR: u64 = 0xE000_ED04;
const HARD_FAULT: u32 = 3;
/// How long the HardFault handler may run, to record and log the fault, before the capture ends.
const LAST_WORDS: Duration = Duration::from_millis(200);

pub(super) struct Attached {
    /// `None` after `let_go` has released the target.
    session: Option<Session>,
    core: usize,
    is_cortex_m: bool,
    halts_to_read: bool,
    launch: Option<Launch>,
    has_been_started: bool,
    faulted_at: Option<Instant>,
}

/// Whether a RISC-V debug module can read all of `ram` over the system bus. If not, each read halts the core and
/// makes the core do the access.
fn is_on_system_bus(access: &MemoryAccessConfig, ram: &[Range<u64>]) -> bool {
    let method = |range: &Range<u64>| access.range_method(range.clone(), RiscvBusAccess::A32);
    ram.iter().all(|range| method(range) == MemoryAccessMethod::SystemBus)
}

impl Attached {
    /// `ram` is what will be read.
    pub(super) fn new(
        mut session: Session,
        core: usize,
        ram: &[Range<u64>],
        launch: Option<Launch>,
    ) -> Self {
        let is_cortex_m = session.target().cores[core].core_type.is_cortex_m();
        let has_system_bus = !is_cortex_m
            && (session.get_riscv_interface(core))
                .is_ok_and(|mut riscv| is_on_system_bus(riscv.memory_access_config(), ram));
        Self {
            session: Some(session),
            core,
            is_cortex_m,
            halts_to_read: !is_cortex_m && !has_system_bus,
            launch,
            has_been_started: false,
            faulted_at: None,
        }
    }

    fn start(&mut self) -> Result<()> {
        let catches_reset =
            self.launch.as_ref().is_some_and(|own| !own.flags.following.no_catch_reset);
        self.with_core(|core| {
            if catches_reset {
                // Not every core supports this vector catch, so a failure is ignored.
                let _ = core.enable_vector_catch(VectorCatchCondition::CoreReset);
            }
            if core.core_halted()? { core.run() } else { Ok(()) }
        })
    }

    /// Whether the core has been in its HardFault handler for `LAST_WORDS`. This polls, where probe-rs would halt the
    /// core at the fault, because the handler must run in order to record the fault.
    fn has_ended_in_hard_fault(&mut self) -> Result<bool> {
        let is_ignored =
            self.launch.as_ref().is_some_and(|own| own.flags.following.no_catch_hardfault);
        Ok(self.is_cortex_m
            && !is_ignored
            && self.with_core(|core| core.read_word_32(ICSR))? & 0x1FF == HARD_FAULT
            && self.faulted_at.get_or_insert_with(Instant::now).elapsed() >= LAST_WORDS)
    }

    fn with_core<T>(
        &mut self,
        action: impl FnOnce(&mut Core) -> std::result::Result<T, probe_rs::Error>,
    ) -> Result<T> {
        let Some(session) = &mut self.session else { fail!("the probe has let go") };
        let result = session.core(self.core).and_then(|mut core| action(&mut core));
        result.map_err(|cause| {
            Error::new(format!(
                "the probe failed: {}. Check the wiring and the power",
                deepest(&cause)
            ))
        })
    }
}

/// Every access is 32 bits wide, so that a word which the firmware also uses is never read or written in halves.
impl Memory for Attached {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let lead = (address % 4) as usize;
        let mut words = vec![0; (lead + bytes.len()).div_ceil(4)];
        self.with_core(|core| core.read_32(address - lead as u64, &mut words))?;
        bytes.copy_from_slice(&bytemuck::cast_slice(&words)[lead..][..bytes.len()]);
        Ok(())
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        let words: Vec<_> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        self.with_core(|core| core.write_32(address, &words).and_then(|()| core.flush()))
    }

    fn reset_and_halt(&mut self) -> Result<()> {
        self.with_core(|core| core.reset_and_halt(HALT_TIMEOUT).map(drop))
    }

    fn run_for(&mut self, time: Duration) -> Result<bool> {
        if !std::mem::replace(&mut self.has_been_started, true) {
            self.start()?;
        }
        std::thread::sleep(time);
        Ok(true)
    }

    fn halts_to_read(&self) -> bool {
        self.halts_to_read
    }

    fn attend(&mut self, reports: &mut Vec<Report>) -> Result<bool> {
        let reason = match self.with_core(|core| core.status())? {
            CoreStatus::Halted(HaltReason::Breakpoint(BreakpointCause::Semihosting(call))) => {
                let command_line = self.launch.as_ref().and_then(|own| own.command_line.clone());
                let report =
                    self.with_core(|core| semihosting::serve(call, core, command_line.as_deref()))?;
                let goes_on = !matches!(report, Some(Report::Ended(_)));
                reports.extend(report);
                if goes_on {
                    self.with_core(|core| core.run())?;
                }
                return Ok(goes_on);
            }
            CoreStatus::LockedUp => "the core has locked up, after a fault within a fault",
            CoreStatus::Halted(HaltReason::Exception) => {
                "the core was reset, as by a watchdog. To go on after that, pass --no-catch-reset"
            }
            CoreStatus::Halted(_) => "the core halted, as at a breakpoint",
            _ if self.has_ended_in_hard_fault()? => {
                "the firmware is in its HardFault handler, after a fault or a panic"
            }
            CoreStatus::Running | CoreStatus::Sleeping | CoreStatus::Unknown => return Ok(false),
        };
        reports.push(Report::Ended(Ending::Stopped(reason.into())));
        Ok(false)
    }

    /// Detaches without dropping the session. Dropping it clears DEMCR, which stops the DWT cycle counter that the
    /// firmware may use as its clock. So this turns halting debug off by hand, and leaks the session: the probe is
    /// closed when the program exits.
    fn let_go(&mut self) {
        if self.launch.is_some() {
            let _ =
                self.with_core(|core| core.disable_vector_catch(VectorCatchCondition::CoreReset));
        }
        // Only a Cortex-M has that problem. And after a test the session must be dropped, since the next test needs
        // the probe.
        if !self.is_cortex_m || self.launch.as_ref().is_some_and(|own| own.command_line.is_some()) {
            return;
        }
        let Some(mut session) = self.session.take() else { return };
        for core in 0..session.list_cores().len() {
            let _ = session.core(core).and_then(|mut core| {
                core.write_word_32(DHCSR, DEBUG_OFF)?;
                core.flush()
            });
        }
        std::mem::forget(session);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_risc_v_is_not_halted_if_its_system_bus_reaches_all_the_ram() {
        let (mut access, ram) = (MemoryAccessConfig::default(), [0x100..0x200, 0x800..0x900]);
        assert!(!is_on_system_bus(&access, &ram));
        access.set_default_method(RiscvBusAccess::A32, MemoryAccessMethod::SystemBus);
        assert!(is_on_system_bus(&access, &ram));
        access.set_region_override(
            RiscvBusAccess::A32,
            0x880..0x1000,
            MemoryAccessMethod::ProgramBuffer,
        );
        assert!(!is_on_system_bus(&access, &ram));
    }
}
