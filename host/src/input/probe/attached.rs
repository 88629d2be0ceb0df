//! One core of a chip that a probe is attached to.

use super::deepest;
use crate::error::{Error, Result, fail};
use crate::input::memory::{Memory, Stop};
use probe_rs::flashing::{self, BootInfo, DownloadOptions};
use probe_rs::semihosting::SemihostingCommand;
use probe_rs::{BreakpointCause, Core, CoreStatus, HaltReason, MemoryInterface, Session};
use std::path::Path;
use std::time::{Duration, Instant};

const HALT_TIMEOUT: Duration = Duration::from_secs(1);
const DHCSR: u64 = 0xE000_EDF0;
/// Its key, and no other bit.
const DEBUG_OFF: u32 = 0xA05F_0000;
/// Its low nine bits are the exception that is running.
const ICSR: u64 = 0xE000_ED04;
const HARD_FAULT: u32 = 3;
/// A fault's handler has so long to record the fault and to log it.
const LAST_WORDS: Duration = Duration::from_millis(200);

pub(super) struct Attached {
    /// `None` once it has let go.
    session: Option<Session>,
    core: usize,
    is_cortex_m: bool,
    has_been_started: bool,
    faulted_at: Option<Instant>,
}

impl Attached {
    pub(super) fn new(session: Session, core: usize) -> Self {
        let is_cortex_m = session.target().cores[core].core_type.is_cortex_m();
        Self {
            session: Some(session),
            core,
            is_cortex_m,
            has_been_started: false,
            faulted_at: None,
        }
    }

    /// Returns whether the firmware starts by a reset. One that is loaded into RAM is ready to run.
    pub(super) fn flash(&mut self, elf: &Path) -> Result<bool> {
        let Some(session) = &mut self.session else { fail!("the probe has let go") };
        let cannot = |cause: &dyn std::error::Error| {
            Error::new(format!(
                "cannot flash {}: {}. Check that it is linked for this chip",
                elf.display(),
                deepest(cause)
            ))
        };
        // Espressif's chips want the ELF made into an image with a bootloader.
        let name = session.target().default_format.as_deref().unwrap_or("elf");
        let Some(format) = flashing::image_format(name) else {
            fail!(
                "this chip takes images of the format `{name}`. Flash it yourself, and use `tracehost record --reset`"
            );
        };
        let loader = flashing::build_loader(session, elf, format.create_loader(None), None)
            .map_err(|cause| cannot(&cause))?;
        loader.commit(session, DownloadOptions::default()).map_err(|cause| cannot(&cause))?;
        let BootInfo::FromRam { vector_table_addr, .. } = loader.boot_info() else {
            return Ok(true);
        };
        session
            .prepare_running_on_ram(vector_table_addr, self.core)
            .map_err(|cause| cannot(&cause))?;
        Ok(false)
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

/// Always 32 bits at a time, which is the size of every word that the firmware shares.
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
            self.with_core(|core| if core.core_halted()? { core.run() } else { Ok(()) })?;
        }
        std::thread::sleep(time);
        Ok(true)
    }

    fn halts_to_read(&self) -> bool {
        !self.is_cortex_m
    }

    fn stop(&mut self) -> Result<Option<Stop>> {
        if self.is_cortex_m && self.with_core(|core| core.read_word_32(ICSR))? & 0x1FF == HARD_FAULT
        {
            let has_spoken =
                self.faulted_at.get_or_insert_with(Instant::now).elapsed() >= LAST_WORDS;
            let reason = "the firmware is in its HardFault handler, after a fault or a panic";
            return Ok(has_spoken.then(|| Stop::Failed(reason.into())));
        }
        Ok(match self.with_core(|core| core.status())? {
            CoreStatus::LockedUp => {
                Some(Stop::Failed("the core has locked up, after a fault within a fault".into()))
            }
            CoreStatus::Halted(HaltReason::Breakpoint(BreakpointCause::Semihosting(
                SemihostingCommand::ExitError(details),
            ))) => Some(Stop::Failed(format!("the firmware exited with a failure ({details})"))),
            CoreStatus::Halted(HaltReason::Exception) => {
                Some(Stop::Failed("the core halted at an exception".into()))
            }
            CoreStatus::Halted(_) => Some(Stop::Finished),
            CoreStatus::Running | CoreStatus::Sleeping | CoreStatus::Unknown => None,
        })
    }

    /// A session that is dropped clears DEMCR, which stops the DWT. So this does the rest of that
    /// work, and leaves the probe to be closed with the program.
    fn let_go(&mut self) {
        if !self.is_cortex_m {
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
