//! Turns the `TRACECORE_` variables into a `recorder!`. `docs/c.md` lists them.

use std::{env, fs, path::Path};

fn main() {
    match declaration() {
        Ok(text) => {
            let folder = env::var_os("OUT_DIR").unwrap_or_default();
            fs::write(Path::new(&folder).join("recorder.rs"), text)
                .expect("cargo's folder is writable");
        }
        Err(advice) => println!("cargo::error={advice}"),
    }
}

fn declaration() -> Result<String, String> {
    let (bytes, names, cores) = (number("BYTES", 4096)?, number("NAMES", 16)?, number("CORES", 1)?);
    let core = if cores > 1 { "core: || tracecore_core_id()," } else { "" };
    let clock = clock()?;
    Ok(format!(
        "tracecore::recorder! {{ clock: {clock}, cores: {cores}, {core} bytes: {bytes}, names: {names} }}"
    ))
}

fn clock() -> Result<String, String> {
    let counts_down = match setting("COUNTS_DOWN").as_deref() {
        None | Some("0") => false,
        Some("1") => true,
        Some(other) => return Err(format!("COUNTS_DOWN is `{other}`. Give 0 or 1")),
    };
    let (bits, direction) =
        (number("CLOCK_BITS", 32)?, if counts_down { ".counts_down()" } else { "" });
    let spec = |name| format!("ClockSpec::new({name:?}, Rate::UNKNOWN).bits({bits}){direction}");
    Ok(match setting("CLOCK").unwrap_or_default().to_lowercase().as_str() {
        "dwt" => "tracecore::clock::cortex_m::Dwt::new(0)".into(),
        "mcycle" => "tracecore::clock::riscv::Mcycle::in_machine_mode(Rate::UNKNOWN)".into(),
        "time" => "tracecore::clock::riscv::Time::below_machine_mode(Rate::UNKNOWN)".into(),
        "function" => format!("Function({})", spec("C function")),
        other => {
            let address = parse(other).ok_or(
                "set CLOCK to dwt, mcycle, time, function, or the address of a timer's count register",
            )?;
            format!("unsafe {{ tracecore::clock::Timer::new({address:#x}, {}) }}", spec("timer"))
        }
    })
}

fn setting(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed=TRACECORE_{name}");
    env::var(format!("TRACECORE_{name}")).ok().filter(|value| !value.is_empty())
}

fn number(name: &str, default: u64) -> Result<u64, String> {
    setting(name).map_or(Ok(default), |text| {
        parse(&text).ok_or(format!("{name} is `{text}`. Give a number, such as {default}"))
    })
}

fn parse(text: &str) -> Option<u64> {
    text.strip_prefix("0x").map_or(text.parse(), |hex| u64::from_str_radix(hex, 16)).ok()
}
