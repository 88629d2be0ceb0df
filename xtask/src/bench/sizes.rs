//! The flash and RAM that tracing adds to a program.

use super::recorder::BENCH;
use crate::examples::Example;
use crate::paths;
use anyhow::{Result, ensure};
use object::{Object, ObjectSegment, ObjectSymbol};
use std::fs;

/// As the program declares them.
const RING_BYTES: f64 = 4096.0;
const EXTRA_SITES: f64 = 10.0;

pub(super) fn measure() -> Result<Vec<(&'static str, f64)>> {
    let ([bare, bare_ram], [traced, traced_ram]) = (sizes("untraced")?, sizes("")?);
    let added = |feature| sizes(feature).map(|[flash, _]| flash - traced);
    let for_speed = |features| built(features, "release").map(|[flash, _]| flash);
    Ok(vec![
        ("flash_speed", for_speed("")? - for_speed("untraced")?),
        ("flash", traced - bare),
        ("flash_for_flush", added("flush")?),
        ("flash_per_site", added("instants")? / EXTRA_SITES),
        ("flash_per_span_site", added("spans")? / EXTRA_SITES),
        ("ram", traced_ram - bare_ram - RING_BYTES),
    ])
}

fn sizes(features: &'static str) -> Result<[f64; 2]> {
    built(features, "size")
}

/// Flash and RAM.
fn built(features: &'static str, profile: &'static str) -> Result<[f64; 2]> {
    let example = Example { binary: "size", features, profile, ..BENCH };
    let contents = fs::read(example.build(&paths::target().join("bench/size"))?)?;
    let file = object::File::parse(&*contents)?;
    let unwanted = file
        .symbols()
        .filter_map(|symbol| symbol.name().ok())
        .find(|name| name.contains("panic") || name.contains("3fmt"));
    ensure!(unwanted.is_none(), "the recorder links {unwanted:?}");
    Ok(flash_and_ram(&file))
}

pub(super) fn flash_and_ram(file: &object::File) -> [f64; 2] {
    [flash(file), file.segments().filter(is_in_ram).map(|part| part.size()).sum::<u64>() as f64]
}

/// The bytes that are loaded.
pub(super) fn flash(file: &object::File) -> f64 {
    file.segments().map(|segment| segment.file_range().1).sum::<u64>() as f64
}

fn is_in_ram(segment: &object::Segment) -> bool {
    segment.address() >= 0x2000_0000
}
