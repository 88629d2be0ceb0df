//! A trace for babeltrace2, with the least that an event can hold: its kind and its time.

use super::capture::Shape;
use crate::paths;
use anyhow::Result;
use std::fs;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

const METADATA: &str = "/* CTF 1.8 */
trace { major = 1; minor = 8; byte_order = le; };
clock { name = timer; freq = 25000000; };
stream {
    event.header := struct {
        integer { size = 16; align = 8; } id;
        integer { size = 16; align = 8; map = clock.timer.value; } timestamp;
    };
};
";

pub(super) struct Ctf(TempDir);

impl Ctf {
    /// As many events and sites as the workload has, as far apart, at four bytes each.
    pub(super) fn write(Shape { events, sites, .. }: Shape) -> Result<Self> {
        let folder = tempfile::tempdir_in(paths::target())?;
        let kinds: String = (0..sites)
            .map(|id| format!("event {{ id = {id}; name = \"site {id}\"; }};\n"))
            .collect();
        fs::write(folder.path().join("metadata"), METADATA.to_owned() + &kinds)?;
        let (mut random, mut time) = (fastrand::Rng::with_seed(1), 0u16);
        let mut stream = Vec::new();
        for _ in 0..events {
            time = time.wrapping_add(random.u16(500..1500));
            stream.extend(random.u16(..sites as u16).to_le_bytes());
            stream.extend(time.to_le_bytes());
        }
        fs::write(folder.path().join("stream"), stream)?;
        Ok(Self(folder))
    }

    pub(super) fn folder(&self) -> &Path {
        self.0.path()
    }

    /// With no more arguments, it prints a line for each event.
    pub(super) fn babeltrace2(&self) -> Command {
        let mut command = Command::new("babeltrace2");
        command.arg(self.0.path());
        command
    }
}
