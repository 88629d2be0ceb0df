//! Turns the `TRACECORE_` environment variables into a call of `recorder!`, which `lib.rs` includes. `docs/c.md`
//! lists the variables.

mod clock;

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
    let (bytes, names) = (number("BYTES", 4096)?, number("NAMES", 16)?);
    if !bytes.is_power_of_two() || !(512..=1 << 25).contains(&bytes) {
        return Err(format!("BYTES is {bytes}. Give a power of two from 512 to 33554432"));
    }
    let ((clock, exports), cores, memory) = (clock::declaration()?, cores()?, memory()?);
    let mode =
        choice("MODE", &["overwrite"])?.map_or(String::new(), |mode| format!("mode: {mode},"));
    let write_back = match is_on("WRITE_BACK")? {
        true => "write_back: |start, bytes| tracecore_write_back(start, bytes),",
        false => "",
    };
    println!("cargo::rustc-check-cfg=cfg(supervisor)");
    if choice("MASKING", &["machine", "supervisor", "primask"])? == Some("supervisor") {
        println!("cargo::rustc-cfg=supervisor");
    }
    Ok(format!(
        "{exports} tracecore::recorder! {{ clock: {clock}, {cores} bytes: {bytes}, names: {names}, {mode} {memory} {write_back} }}"
    ))
}

fn cores() -> Result<String, String> {
    let cores = match setting("CORE_IDS") {
        Some(list) => {
            let ids: Option<Vec<_>> =
                list.split([',', ' ']).filter(|id| !id.is_empty()).map(parse).collect();
            format!(
                "{:?}",
                ids.ok_or(format!("CORE_IDS is `{list}`. Give numbers, such as 1,2,4"))?
            )
        }
        None => match number("CORES", 1)? {
            1 => return Ok(String::new()),
            count @ 2..=4096 => count.to_string(),
            count => return Err(format!("CORES is {count}. Give from 1 to 4096")),
        },
    };
    Ok(format!("cores: {cores}, core: || tracecore_core_id(),"))
}

fn memory() -> Result<String, String> {
    match (choice("MEMORY", &["no_init", "handed_over"])?, setting("SECTION")) {
        (Some("no_init"), section) => {
            Ok(format!("memory: no_init({:?}),", section.as_deref().unwrap_or(".noinit")))
        }
        (_, Some(_)) => Err("SECTION goes with MEMORY no_init. Add that, or leave it out".into()),
        (Some(memory), None) => Ok(format!("memory: {memory},")),
        (None, None) => Ok(String::new()),
    }
}

fn choice(name: &str, known: &[&'static str]) -> Result<Option<&'static str>, String> {
    let Some(given) = setting(name) else { return Ok(None) };
    match known.iter().find(|own| own.eq_ignore_ascii_case(&given)) {
        Some(own) => Ok(Some(own)),
        None => Err(format!("{name} is `{given}`. Give {}, or leave it out", known.join(" or "))),
    }
}

fn is_on(name: &str) -> Result<bool, String> {
    Ok(choice(name, &["0", "1"])? == Some("1"))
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
