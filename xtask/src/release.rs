//! `cargo xtask release-check`: what a user gets from a release must work away from this checkout.
//!
//! It builds `tracehost` for release twice, which is too slow for CI.

use crate::examples::{self, Traced};
use crate::{paths, process, setup};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const LIBRARIES: [&str; 3] = ["tracecore-macros", "tracecore-wire", "tracecore"];
const PROGRAM: &str = "tracehost";
const OTHER_HOSTS: [&str; 2] = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"];
/// What every Linux has. The last two are the loader and the kernel's own.
const SHARED_LIBRARIES: [&str; 5] = ["libc.so", "libm.so", "libgcc_s.so", "ld-linux", "linux-vdso"];

/// Checks the last commit, and fails on the first fault.
pub fn run() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let scratch = scratch.path();
    let traced = examples::find("control-loop")?.run_in(scratch)?;

    let mut from_git = process::cargo();
    from_git.args(["install", PROGRAM, "--git", &format!("file://{}", paths::root().display())]);
    for (origin, mut install) in [("packages", from_packages(scratch)?), ("git", from_git)] {
        let root = scratch.join(origin);
        install.args(["--locked", "--root"]).arg(&root).arg("--target-dir").arg(builds());
        process::run(install.current_dir(scratch))?;
        try_out(&root.join("bin").join(PROGRAM), &traced)
            .with_context(|| format!("{PROGRAM}, installed from {origin}"))?;
        println!("ok: installed from {origin}, it needs no other library and decodes a capture");
    }
    for target in OTHER_HOSTS {
        let mut check = setup::cross_cargo("check", target)?;
        // hidapi's build script wants that system's C compiler. This says what it would, and a check links nothing.
        check.args(["--config", &format!("target.{target}.hidapi.rustc-cfg=['hidapi']")]);
        process::run(check.args(["--locked", "--package", PROGRAM, "--target-dir"]).arg(builds()))?;
        println!("ok: it compiles for {target}");
    }
    // Last, so that a newer compiler still gets through all the rest.
    check_compiler()
}

/// One folder for every build, so that the dependencies compile once.
fn builds() -> PathBuf {
    paths::target().join("release-check")
}

/// Packages the crates and unpacks them in `scratch`. Returns the command that installs from those alone.
fn from_packages(scratch: &Path) -> Result<Command> {
    let crates = || LIBRARIES.into_iter().chain([PROGRAM]);
    let mut package = process::cargo();
    // Installing them is the verification.
    package.args(["package", "--locked", "--no-verify", "--target-dir"]).arg(builds());
    process::run(package.args(crates().flat_map(|name| ["--package", name])))?;
    let folder = |name| format!("{name}-{}", env!("CARGO_PKG_VERSION"));
    for name in crates() {
        let archive = builds().join(format!("package/{}.crate", folder(name)));
        process::run(Command::new("tar").arg("-xzf").arg(archive).current_dir(scratch))?;
    }

    // A package leaves the workspace's profiles behind. With others, the two installs would share nothing.
    let manifest = fs::read_to_string(paths::root().join("Cargo.toml"))?;
    let profiles = manifest.find("[profile.").context("the workspace has no profile")?;
    let mut settings = format!("{}\n[patch.crates-io]\n", &manifest[profiles..]);
    for name in LIBRARIES {
        settings += &format!("{name}.path = '{}'\n", scratch.join(folder(name)).display());
    }
    let file = scratch.join("settings.toml");
    fs::write(&file, settings)?;
    let mut install = process::cargo();
    install
        .args(["install", "--path"])
        .arg(scratch.join(folder(PROGRAM)))
        .arg("--config")
        .arg(file);
    Ok(install)
}

fn try_out(program: &Path, traced: &Traced) -> Result<()> {
    for line in process::output(Command::new("ldd").arg(program))?.lines() {
        let path = line.split_whitespace().next().unwrap_or(line);
        let name = path.rsplit('/').next().unwrap_or(path);
        ensure!(SHARED_LIBRARIES.iter().any(|known| name.starts_with(known)), "it needs {name}");
    }
    let mut decode = Command::new(program);
    decode.args(["decode", "--strict", "--format", "json"]).arg(&traced.capture);
    let json = process::output(decode.arg("--elf").arg(&traced.elf).current_dir(&traced.folder))?;
    let summary: Value = serde_json::from_str(&json)?;
    let mut spans = summary["runs"][0]["spans"].as_array().into_iter().flatten();
    ensure!(
        spans.any(|span| span["name"] == "control" && span["count"] == 500),
        "it did not find the 500 steps of control-loop:\n{json}"
    );
    Ok(())
}

fn check_compiler() -> Result<()> {
    let rustc = process::output(Command::new("rustc").arg("-V").current_dir(paths::root()))?;
    for name in LIBRARIES.into_iter().chain([PROGRAM]) {
        let manifest = process::manifest(name)?;
        let minimum = manifest["rust_version"]
            .as_str()
            .with_context(|| format!("{name} states no rust-version"))?;
        ensure!(
            rustc.starts_with(&format!("rustc {minimum}.")),
            "all else passed, but with {}: the minimum of {name}, Rust {minimum}, was not tested",
            rustc.trim()
        );
    }
    println!("ok: that was with the oldest Rust that the manifests allow");
    Ok(())
}
