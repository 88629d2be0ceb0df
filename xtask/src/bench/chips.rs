//! What tracing adds to whole projects on real HALs, against the same with the feature `off`.

use super::{Figure, sizes};
use crate::chips::{self, Chip};
use crate::examples::{MESSAGES, build_and_copy};
use crate::paths;
use crate::renode::{self, Dwt, Machine, Model};
use crate::tracehost::Tracehost;
use anyhow::Result;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The README's project sleeps 328 ticks of 32,768 Hz at a time, so it wakes ten times between these.
/// Its ring has not filled by then.
const DUMPS: [Duration; 2] = [Duration::from_millis(15), Duration::from_millis(115)];
const WAKE_UPS: f64 = 10.0;

pub(super) fn measure(_: &Tracehost) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    let mut add = |metric: String, value| figures.push(Figure::new(metric, "tracecore", value));
    let nrf52840 = build_both(chips::NRF52840, "nrf52840")?;
    let stm32l0 = build_both(chips::STM32L072, "drained")?;
    for (name, [traced, untraced]) in [("nrf52840", &nrf52840), ("stm32l0", &stm32l0)] {
        let ([flash, ram], [bare_flash, bare_ram]) = (sizes_of(traced)?, sizes_of(untraced)?);
        add(format!("flash_{name}"), flash - bare_flash);
        add(format!("ram_{name}"), ram - bare_ram - RING_BYTES);
    }
    let machine =
        |elf| Machine { model: Model::NRF52840, dwt: Dwt::StopsInSleep, elf, dumps: DUMPS.into() };
    let outcomes = renode::run(&nrf52840.map(machine))?;
    for (metric, outcome) in ["wake_up_nrf52840", "wake_up_untraced"].into_iter().zip(outcomes) {
        let instructions = outcome.dumps[1].instructions - outcome.dumps[0].instructions;
        add(metric.into(), instructions as f64 / WAKE_UPS);
    }
    Ok(figures)
}

/// As both projects declare it.
const RING_BYTES: f64 = 8192.0;

/// The program as it is, and untraced.
fn build_both(chip: Chip, program: &str) -> Result<[PathBuf; 2]> {
    let build = |folder: &str, features| {
        let mut cargo = chip.cargo("build")?;
        cargo.args([
            "--profile=size",
            "--quiet",
            MESSAGES,
            "--bin",
            program,
            "--features",
            features,
        ]);
        build_and_copy(&mut cargo, &paths::target().join("bench").join(folder).join(program))
    };
    Ok([build("traced", "")?, build("untraced", "tracecore/off")?])
}

fn sizes_of(elf: &Path) -> Result<[f64; 2]> {
    Ok(sizes::flash_and_ram(&object::File::parse(&*fs::read(elf)?)?))
}
