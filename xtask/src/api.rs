//! `cargo xtask api`: lists the public API in `tests/api/`, so that every change to it shows in a diff.

use crate::lint::OPTIONAL_PARTS;
use crate::{paths, process, setup};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

/// Between them, these have every item of the core.
const CORE_TARGETS: [&str; 4] =
    [HOST, "aarch64-unknown-none", "riscv64gc-unknown-none-elf", "thumbv7em-none-eabi"];
/// Named, so that the lists are the same on every machine.
const HOST: &str = "x86_64-unknown-linux-gnu";

/// Of the traits that the compiler implements by itself, only `Send` and `Sync` are listed.
const LEFT_OUT: [&str; 5] = ["Freeze", "Unpin", "UnsafeUnpin", "UnwindSafe", "RefUnwindSafe"];

type Lines = BTreeSet<String>;

/// Writes each list.
pub fn write() -> Result<()> {
    fs::create_dir_all(paths::root().join("tests/api"))?;
    for (path, lines) in lists()? {
        fs::write(path, lines.into_iter().map(|line| line + "\n").collect::<String>())?;
    }
    Ok(())
}

/// Fails if a list is out of date.
pub(crate) fn compare() -> Result<()> {
    for (path, present) in lists()? {
        let listed: Lines = fs::read_to_string(&path)?.lines().map(String::from).collect();
        let changes: String = (listed.difference(&present).map(|line| format!("- {line}\n")))
            .chain(present.difference(&listed).map(|line| format!("+ {line}\n")))
            .collect();
        ensure!(
            changes.is_empty(),
            "the API differs from {}:\n{changes}\
             If that is meant, run `cargo xtask api`, and give any upgrade step in CHANGELOG.md",
            paths::short(&path).display()
        );
    }
    Ok(())
}

fn lists() -> Result<[(PathBuf, Lines); 3]> {
    let (mut core, mut host) = (features("tracecore")?, features("tracehost")?);
    for target in CORE_TARGETS {
        let std = if target == HOST { ",std" } else { "" };
        core.extend(items("tracecore", target, &format!("{OPTIONAL_PARTS}{std}"))?);
    }
    host.extend(items("tracehost", HOST, "")?);
    let file = |name| paths::root().join("tests/api").join(name);
    Ok([
        (file("tracecore.txt"), core),
        (file("tracecore.h.txt"), c_names()?),
        (file("tracehost.txt"), host),
    ])
}

fn items(package: &str, target: &str, features: &str) -> Result<Lines> {
    // A folder of its own, since some build scripts run again when RUSTC_BOOTSTRAP changes.
    let folder = paths::target().join("tests/api");
    let mut cargo = setup::cross_cargo("rustdoc", target)?;
    cargo.env("CARGO_TARGET_DIR", &folder).env("RUSTC_BOOTSTRAP", "1");
    cargo.args(["--locked", "--lib", "--package", package, "--no-default-features"]);
    cargo.args(["--features", features, "-Zunstable-options", "--output-format=json"]);
    process::output(&mut cargo)?;
    let api = public_api::Builder::from_rustdoc_json(
        folder.join(target).join(format!("doc/{package}.json")),
    )
    .omit_blanket_impls(true)
    .build()
    .context("cannot read rustdoc's JSON: `public-api` must suit this version of Rust")?;
    let is_left_out = |line: &str| {
        LEFT_OUT
            .iter()
            .any(|name| line.starts_with("impl") && line.contains(&format!("::{name} for ")))
    };
    Ok(api.items().map(ToString::to_string).filter(|line| !is_left_out(line)).collect())
}

fn features(package: &str) -> Result<Lines> {
    let manifest = process::manifest(package)?;
    let features = manifest["features"].as_object().context("cargo lists no features")?;
    Ok(features.keys().map(|name| format!("feature {name}")).collect())
}

/// The header's functions, types, constants and macros, less those that end in `_`.
fn c_names() -> Result<Lines> {
    let header = fs::read_to_string(paths::root().join("core/include/tracecore.h"))?;
    let words = header.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let is_public =
        |word: &&str| word.to_lowercase().starts_with("tracecore_") && !word.ends_with('_');
    Ok(words.filter(is_public).map(String::from).collect())
}
