//! Turns the options CLOCK and REFERENCE, and those that go with them, into the Rust expression for `recorder!`'s
//! `clock:`. Options that contradict each other give an error that says what to change.

use crate::{is_on, number, parse, setting};
use std::env;

const KINDS: &str = "dwt, systick, shared_systick, sbi, time, mtime, cycle, mcycle, generic_timer, \
                     tsc, function, or the address of a timer's count register";

/// The names that go with one of the two counters, the clock or its reference: its options, and its C function.
struct Role {
    name: &'static str,
    counts_down: &'static str,
    function: &'static str,
}

const CLOCK: Role =
    Role { name: "CLOCK", counts_down: "COUNTS_DOWN", function: "tracecore_read_clock" };
const REFERENCE: Role = Role {
    name: "REFERENCE",
    counts_down: "REFERENCE_COUNTS_DOWN",
    function: "tracecore_read_reference",
};

/// Returns two pieces of Rust source: the clock's expression, and any function that the library must export for that
/// clock, which is `tracecore_systick` or nothing.
pub fn declaration() -> Result<(String, String), String> {
    let kind = CLOCK.kind().ok_or(format!("set CLOCK to {KINDS}"))?;
    let clock = CLOCK.expression(&kind, is_on("STOPS_IN_SLEEP")?)?;
    if is_on("BENEATH_KERNEL")? {
        return Ok((beneath_kernel(&kind, &clock)?, String::new()));
    }
    let exports = match kind.as_str() {
        "shared_systick" => {
            format!(
                "#[unsafe(no_mangle)] extern \"C\" fn tracecore_systick() {{ const {{ {clock} }}.tick() }}"
            )
        }
        _ if setting("TICK_HZ").is_some() => return Err(unused("TICK_HZ", "CLOCK shared_systick")),
        _ => String::new(),
    };
    let Some(reference) = REFERENCE.kind() else {
        let given = ["ADDRESS", "BITS", "PERIOD", "HZ"].map(|option| REFERENCE.option(option));
        return match given.iter().find(|option| setting(option).is_some()) {
            Some(option) => Err(unused(option, "REFERENCE")),
            None if is_on(REFERENCE.counts_down)? => {
                Err(unused(REFERENCE.counts_down, "REFERENCE"))
            }
            None => Ok((clock, exports)),
        };
    };
    if kind == "sbi" {
        return Err("CLOCK sbi has `time` as its reference already. Leave REFERENCE out".into());
    }
    if ["dwt", "systick", "shared_systick", "sbi", "cycle", "mcycle"].contains(&reference.as_str())
    {
        return Err(format!(
            "REFERENCE is `{reference}`. Give a counter that all cores share and that runs in sleep, such as time, mtime or a timer's address"
        ));
    }
    if reference != "generic_timer" && number("REFERENCE_HZ", 0)? == 0 {
        return Err("REFERENCE needs its rate. Add REFERENCE_HZ, such as 32768".into());
    }
    let reference = REFERENCE.expression(&reference, false)?;
    Ok((format!("tracecore::clock::Paired::new({clock}, {reference})"), exports))
}

fn beneath_kernel(kind: &str, time: &str) -> Result<String, String> {
    let reads_time =
        ["mtime", "time"].contains(&kind) || setting("CLOCK_BITS").is_some_and(|bits| bits == "64");
    if !reads_time || REFERENCE.kind().is_some() {
        return Err("BENEATH_KERNEL follows the kernel to mcycle by itself. Give CLOCK mtime or another way to read `time`, and no REFERENCE".into());
    }
    if !setting("MEMORY").is_some_and(|memory| memory.eq_ignore_ascii_case("handed_over")) {
        return Err(unused("BENEATH_KERNEL", "MEMORY handed_over"));
    }
    Ok(format!("tracecore::clock::riscv::BeneathKernel::new({time})"))
}

fn unused(option: &str, needed: &str) -> String {
    format!("{option} goes with {needed}. Add that, or leave it out")
}

impl Role {
    fn kind(&self) -> Option<String> {
        setting(self.name).map(|kind| kind.to_lowercase())
    }

    fn option(&self, suffix: &str) -> String {
        format!("{}_{suffix}", self.name)
    }

    fn expression(&self, kind: &str, stops_in_sleep: bool) -> Result<String, String> {
        let (name, hz) = (self.name, number(&self.option("HZ"), 0)?);
        let stops = if stops_in_sleep { ".stops_in_sleep()" } else { "" };
        let address = self.option("ADDRESS");
        if kind != "mtime" && setting(&address).is_some() {
            return Err(unused(&address, &format!("{name} mtime")));
        }
        if kind == "function" || parse(kind).is_some() {
            return self.described_by_options(parse(kind), hz, stops);
        }
        let rate = format!("Rate::hz({hz})");
        let (architecture, expression) = match kind {
            "dwt" => ("arm", format!("cortex_m::Dwt::new({hz})")),
            "systick" => ("arm", format!("cortex_m::SysTick::new({hz}){stops}")),
            "shared_systick" => {
                let tick_hz = number("TICK_HZ", 0)?;
                if !hz.checked_div(tick_hz).is_some_and(|period| (2..=1 << 24).contains(&period)) {
                    return Err("CLOCK shared_systick needs CLOCK_HZ and TICK_HZ, such as 64000000 and 1000. \
                                The first is from 2 to 2^24 times the second"
                        .into());
                }
                ("arm", format!("cortex_m::SharedSysTick::new({hz}, {tick_hz}){stops}"))
            }
            "sbi" => ("riscv", format!("riscv::UnderSbi::new({rate})")),
            "time" => ("riscv", format!("riscv::Time::below_machine_mode({rate})")),
            "mtime" => match number(&address, 0)? {
                0 => {
                    return Err(format!(
                        "{name} mtime needs {address}. In a CLINT, that is its base plus 0xBFF8"
                    ));
                }
                address => ("riscv", format!("riscv::Mtime::at({address:#x}, {rate})")),
            },
            "cycle" => ("riscv", format!("riscv::Cycle::allowed({rate})")),
            "mcycle" => ("riscv", format!("riscv::Mcycle::in_machine_mode({rate})")),
            "generic_timer" => ("aarch64", "aarch64::GenericTimer::new()".into()),
            "tsc" => ("x86_64", format!("x86_64::Tsc::in_ring_0({rate})")),
            _ => return Err(format!("{name} is `{kind}`. Give {KINDS}")),
        };
        let target = env::var("TARGET").unwrap_or_default();
        let lacks_dwt = target.starts_with("thumbv6m") || target.starts_with("thumbv8m.base");
        if !env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|own| own.starts_with(architecture))
            || (kind == "dwt" && lacks_dwt)
        {
            return Err(format!(
                "{name} is `{kind}`, which {target} does not have. Choose another, such as a timer's address"
            ));
        }
        let has_own_shape =
            ["BITS", "PERIOD"].iter().any(|option| setting(&self.option(option)).is_some());
        if has_own_shape || is_on(self.counts_down)? {
            return Err(format!(
                "{name} {kind} has its own width and direction. Leave out {name}_BITS, {name}_PERIOD and {}",
                self.counts_down
            ));
        }
        if stops_in_sleep && ["sbi", "time", "mtime", "generic_timer", "tsc"].contains(&kind) {
            return Err(format!("{name} {kind} keeps the time in sleep. Leave STOPS_IN_SLEEP out"));
        }
        Ok(unchecked(&format!("tracecore::clock::{expression}")))
    }

    /// The expression for a counter whose width and direction come from the options. It reads the register at
    /// `address`, or with `None` calls the application's function.
    fn described_by_options(
        &self,
        address: Option<u64>,
        hz: u64,
        stops: &str,
    ) -> Result<String, String> {
        let (bits, period) = (self.option("BITS"), self.option("PERIOD"));
        let last_count = match (setting(&bits), setting(&period)) {
            (Some(_), Some(_)) => return Err(format!("give {bits} or {period}, but not both")),
            (_, Some(_)) => match number(&period, 1000)? {
                ticks @ 2.. => ticks - 1,
                ticks => return Err(format!("{period} is {ticks}. Give 2 or more")),
            },
            _ => match number(&bits, 32)? {
                width @ 1..=64 => u64::MAX >> (64 - width),
                width => return Err(format!("{bits} is {width}. Give from 1 to 64")),
            },
        };
        let direction = if is_on(self.counts_down)? { ".counts_down()" } else { "" };
        let name = if address.is_some() { "timer" } else { "C function" };
        let period = last_count.wrapping_add(1);
        let spec =
            format!("ClockSpec::new({name:?}, Rate::hz({hz})).period({period}){direction}{stops}");
        Ok(match address {
            None => format!("clocks::Function({}, {spec})", self.function),
            Some(address) if last_count > u32::MAX.into() => {
                let mask = u64::MAX >> last_count.leading_zeros();
                format!("clocks::Halves {{ address: {address:#x}, mask: {mask:#x}, spec: {spec} }}")
            }
            Some(address) => {
                unchecked(&format!("tracecore::clock::Timer::new({address:#x}, {spec})"))
            }
        })
    }
}

/// Wraps `expression` in `unsafe`, as some clocks' constructors need. Whoever sets the options is responsible for
/// their conditions, such as that the address is a timer's.
fn unchecked(expression: &str) -> String {
    format!("unsafe {{ {expression} }}")
}
