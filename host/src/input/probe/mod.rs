//! The driver that reads a target's memory through a debug probe, with probe-rs. For `tracehost run` it also flashes.

mod attached;
mod flashing;
mod semihosting;

use super::launch::Attaching;
use super::memory::{Plan, Poller};
use super::{Device, Driver, Source, Target, Uri, only};
use crate::error::{Error, Result, fail};
use attached::Attached;
use probe_rs::config::{MemoryRegion, Registry};
use probe_rs::meta::ElfMetadata;
use probe_rs::probe::list::{Accessibility, Lister, ProbeListItem};
use probe_rs::probe::{DebugProbeInfo, DebugProbeSelector, WireProtocol};
use probe_rs::{Permissions, Session};
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::sync::Once;

pub(super) const DRIVER: Driver = Driver {
    name: "probe",
    description: "RTT or the ring itself, through a debug probe: probe:0?chip=nRF52840_xxAA",
    parameters: &["chip", "core", "khz", "via", "ram"],
    can_reset: true,
    open,
    list,
};

const NO_PERMISSION: &str =
    "permission denied. Install the udev rules of probe-rs, and plug the probe in again";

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

/// Chooses a probe by its index or by `VID:PID:SERIAL`, from the attached `probes` only. The selector is not passed
/// to probe-rs to open, since for some selectors that would open a network connection.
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
    let core = uri.parameter("core", "0", |text| text.parse().ok())?.unwrap_or(0);
    let flags = match &target.launch {
        Some(launch) => {
            let flags = launch.flags.attaching.clone();
            Attaching { chip: flags.chip.or_else(|| chip_in(&launch.firmware)), ..flags }
        }
        None => Attaching {
            probe: Some(uri.address()),
            speed: uri.parameter("khz", "4000", |text| text.parse().ok())?,
            chip: uri.parameter("chip", "nRF52840_xxAA", |text| Some(text.to_owned()))?,
            ..Attaching::default()
        },
    };
    let mut session = attach(probes, &flags)?;

    let chip = session.target();
    let Some(own) = chip.cores.get(core) else {
        fail!("the chip has no core {core}. Choose one below {}", chip.cores.len());
    };
    plan.fall_back_to(ram_of(chip, &own.name));
    if let Some(launch) = &target.launch {
        let starts_by_reset = flashing::flash(&mut session, core, launch)?;
        plan.reset = starts_by_reset;
    }
    Poller::start(Attached::new(session, core, &plan.ram, target.launch.clone()), plan)
}

/// The chip that the firmware names for probe-rs.
fn chip_in(firmware: &Path) -> Option<String> {
    ElfMetadata::from_elf(&fs::read(firmware).ok()?).ok()?.chip
}

fn attach(probes: Vec<ProbeListItem>, flags: &Attaching) -> Result<Session> {
    let registry = registry(flags.chip_description_path.as_deref())?;
    let chip = flags.chip.as_ref().map(|chip| find_chip(chip, &registry)).transpose()?;
    let busy = |cause| {
        Error::new(format!(
            "cannot open the probe: {}. Close the program that holds it: only one can",
            deepest(&cause)
        ))
    };
    let mut probe =
        choose(flags.probe.as_deref().unwrap_or_default(), probes)?.open().map_err(busy)?;
    if let Some(protocol) =
        flags.protocol.as_ref().and_then(|name| name.parse::<WireProtocol>().ok())
    {
        let selected = probe.select_protocol(protocol);
        selected.map_err(|cause| Error::new(format!("{cause}. Choose another protocol")))?;
    }
    if let Some(khz) = flags.speed {
        probe
            .set_speed(khz)
            .map_err(|cause| Error::new(format!("{cause}. Choose another speed")))?;
    }
    let permissions = match flags.allow_erase_all {
        true => Permissions::new().allow_erase_all(),
        false => Permissions::new(),
    };
    let chip = chip.map_or(probe_rs::config::TargetSelector::Auto, Into::into);
    let session = match flags.connect_under_reset {
        true => probe.attach_under_reset_with_registry(chip, permissions, &registry),
        false => probe.attach_with_registry(chip, permissions, &registry),
    };
    session.map_err(|cause| {
        let cause = deepest(&cause);
        let advice = if cause.contains("erase_all") {
            "It is locked. `tracehost run --allow-erase-all` unlocks it, by erasing all of it"
        } else if flags.chip.is_some() {
            "Check the wiring, the power and the chip's name"
        } else {
            "Name it, as in ?chip=nRF52840_xxAA, or with --chip for `run`"
        };
        Error::new(format!("cannot attach to the chip: {cause}. {advice}"))
    })
}

fn registry(more_chips: Option<&Path>) -> Result<Registry> {
    let mut registry = Registry::from_builtin_families();
    if let Some(path) = more_chips {
        let yaml = fs::read_to_string(path)
            .map_err(|cause| super::cannot_read(cause).about(path.display()))?;
        registry.add_target_family_from_yaml(&yaml).map_err(|cause| {
            Error::new(format!(
                "{}: {}. Check that it describes chips for probe-rs",
                path.display(),
                deepest(&cause)
            ))
        })?;
    }
    Ok(registry)
}

/// The RAM regions of `core`, without aliases. In RAM that is mapped twice, every ring would be found twice.
fn ram_of(chip: &probe_rs::Target, core: &String) -> impl Iterator<Item = Range<u64>> {
    let regions = chip.memory_map.iter().filter_map(MemoryRegion::as_ram_region);
    regions.filter(|ram| !ram.is_alias && ram.cores.contains(core)).map(|ram| ram.range.clone())
}

/// The message of the innermost cause. The outer errors of probe-rs say only which layer failed.
fn deepest(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string().trim_end_matches('.').into(), deepest)
}

fn find_chip(name: &str, registry: &Registry) -> Result<probe_rs::Target> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chips_ram_is_searched_once_though_it_has_two_addresses() {
        let chip = find_chip("nRF52840_xxAA", &Registry::from_builtin_families()).unwrap();
        let ram: Vec<_> =
            ram_of(&chip, &chip.cores[0].name).map(|ram| ram.end - ram.start).collect();
        // It has 256 KiB, at 0x80_0000 and at 0x2000_0000.
        assert_eq!(ram, [256 << 10]);
    }
}
