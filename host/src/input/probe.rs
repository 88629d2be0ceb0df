//! A debug probe, through probe-rs.

use super::memory::{Memory, Plan, Poller};
use super::{Device, Driver, Source, Target, Uri, only};
use crate::error::{Error, Result, fail};
use probe_rs::config::{MemoryRegion, Registry};
use probe_rs::probe::list::{Accessibility, Lister, ProbeListItem};
use probe_rs::probe::{DebugProbeInfo, DebugProbeSelector};
use probe_rs::{Core, MemoryInterface, Permissions, Session};
use std::ops::Range;
use std::sync::Once;
use std::time::Duration;

pub(super) const DRIVER: Driver = Driver {
    name: "probe",
    description: "RTT or the ring itself, through a debug probe: probe:0?chip=nRF52840_xxAA",
    parameters: &["chip", "core", "khz", "via", "ram"],
    can_reset: true,
    open,
    list,
};

const HALT_TIMEOUT: Duration = Duration::from_secs(1);
const DHCSR: u64 = 0xE000_EDF0;
/// Its key, and no other bit.
const DEBUG_OFF: u32 = 0xA05F_0000;
const NO_PERMISSION: &str =
    "permission denied. Install the udev rules of probe-rs, and plug the probe in again";

struct Attached {
    /// `None` once it has let go.
    session: Option<Session>,
    core: usize,
    is_cortex_m: bool,
}

fn probes() -> Vec<ProbeListItem> {
    static ESPRESSIF: Once = Once::new();
    ESPRESSIF.call_once(probe_rs_espressif::register_plugin);
    Lister::new().list_all_with_access()
}

fn selector(probe: &DebugProbeInfo) -> String {
    DebugProbeSelector::from(probe).to_string()
}

fn list() -> Vec<Device> {
    let describe = |ProbeListItem { info, accessibility }| {
        let warning = if accessibility == Accessibility::Accessible {
            String::new()
        } else {
            format!("; {NO_PERMISSION}")
        };
        Device {
            uri: format!("probe://{}", selector(&info)),
            detail: format!("{} ({}){warning}", info.identifier, info.probe_type()),
        }
    };
    probes().into_iter().map(describe).collect()
}

/// Only among those attached: for some selectors probe-rs would open a network connection.
fn choose(address: &str, mut probes: Vec<ProbeListItem>) -> Result<DebugProbeInfo> {
    if let Ok(index) = address.parse::<usize>() {
        probes = probes.into_iter().nth(index).into_iter().collect();
    } else if !address.is_empty() {
        let Ok(wanted) = address.parse::<DebugProbeSelector>() else {
            fail!(
                "`{address}` names no probe. Write its index or VID:PID:SERIAL, as `tracehost devices` does"
            );
        };
        probes.retain(|probe| wanted.matches_probe(&probe.info));
    }
    match only(probes, "such probe")? {
        ProbeListItem { accessibility: Accessibility::PermissionDenied, .. } => {
            fail!("{NO_PERMISSION}")
        }
        probe => Ok(probe.info),
    }
}

fn open(uri: &Uri, target: &Target) -> Result<Box<dyn Source>> {
    let (probes, mut plan) = (probes(), Plan::new(uri, target)?);
    let (core, khz) = (
        uri.parameter("core", "0", |text| text.parse().ok())?,
        uri.parameter("khz", "4000", |text| text.parse().ok())?,
    );
    let chip = uri
        .parameter("chip", "nRF52840_xxAA", |text| Some(text.to_owned()))?
        .map(|chip| find_chip(&chip))
        .transpose()?;

    let busy = |cause| {
        Error::new(format!(
            "cannot open the probe: {}. Close the program that holds it: only one can",
            deepest(&cause)
        ))
    };
    let mut probe = choose(&uri.address(), probes)?.open().map_err(busy)?;
    if let Some(khz) = khz {
        probe.set_speed(khz).map_err(|cause| Error::new(format!("{cause}. Choose another khz")))?;
    }
    let advice = if chip.is_some() {
        "Check the wiring, the power and the chip's name"
    } else {
        "Name it, as in ?chip=nRF52840_xxAA"
    };
    let session = probe.attach(
        chip.map_or(probe_rs::config::TargetSelector::Auto, Into::into),
        Permissions::default(),
    );
    let session = session.map_err(|cause| {
        Error::new(format!("cannot attach to the chip: {}. {advice}", deepest(&cause)))
    })?;

    let (core, chip) = (core.unwrap_or(0), session.target());
    let Some(own) = chip.cores.get(core) else {
        fail!("the chip has no core {core}. Choose one below {}", chip.cores.len());
    };
    plan.fall_back_to(ram_of(chip, &own.name));
    let is_cortex_m = own.core_type.is_cortex_m();
    let notice = (!is_cortex_m)
        .then(|| "on this architecture each read may halt the core for a moment".into());
    Poller::start(Attached { session: Some(session), core, is_cortex_m }, plan, notice)
}

/// Without second addresses of the same RAM, at which everything would be found twice.
fn ram_of(chip: &probe_rs::Target, core: &String) -> impl Iterator<Item = Range<u64>> {
    let regions = chip.memory_map.iter().filter_map(MemoryRegion::as_ram_region);
    regions.filter(|ram| !ram.is_alias && ram.cores.contains(core)).map(|ram| ram.range.clone())
}

/// The outer errors of probe-rs say only which layer failed.
fn deepest(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string().trim_end_matches('.').into(), deepest)
}

fn find_chip(name: &str) -> Result<probe_rs::Target> {
    let registry = Registry::from_builtin_families();
    registry.get_target_by_name(name).map_err(|_| {
        let prefixes = (3..=name.len()).rev().filter_map(|length| name.get(..length));
        let near = prefixes
            .map(|prefix| registry.search_chips(prefix))
            .find(|found| !found.is_empty())
            .unwrap_or_default();
        Error::new(match &near[..near.len().min(5)] {
            [] => format!("the chip `{name}` is unknown. `probe-rs chip list` shows the names"),
            near => {
                format!("the chip `{name}` is unknown. Did you mean one of: {}?", near.join(", "))
            }
        })
    })
}

impl Attached {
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
        self.with_core(|core| if core.core_halted()? { core.run() } else { Ok(()) })?;
        std::thread::sleep(time);
        Ok(true)
    }

    fn halts_to_read(&self) -> bool {
        !self.is_cortex_m
    }

    /// A session that is dropped clears DEMCR, which stops the DWT. So this does the rest of that
    /// work, and leaves the probe to be closed with the program.
    fn let_go(&mut self) {
        let Some(mut session) = self.session.take_if(|_| self.is_cortex_m) else { return };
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
    fn a_chips_ram_is_searched_once_though_it_has_two_addresses() {
        let chip = find_chip("nRF52840_xxAA").unwrap();
        let ram: Vec<_> =
            ram_of(&chip, &chip.cores[0].name).map(|ram| ram.end - ram.start).collect();
        // It has 256 KiB, at 0x80_0000 and at 0x2000_0000.
        assert_eq!(ram, [256 << 10]);
    }
}
