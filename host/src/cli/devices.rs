//! `tracehost devices`: lists the attached serial ports and probes, or the drivers.

use super::{print, say};
use crate::error::Result;
use crate::input::{self, DRIVERS};
use crate::trace::text::printable;

/// List the devices attached to this machine, one URI a line
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tracehost devices
  tracehost devices serial --dump
  tracehost devices --drivers")]
pub(super) struct Arguments {
    /// Only this driver's
    driver: Option<String>,
    /// List the drivers instead
    #[arg(long)]
    drivers: bool,
    /// Add a comment with each device's details
    #[arg(long)]
    dump: bool,
}

pub(super) fn run(arguments: Arguments) -> Result<u8> {
    let drivers = arguments
        .driver
        .map_or(Ok(DRIVERS), |name| input::driver(&name).map(std::slice::from_ref))?;
    let mut text = String::new();
    for driver in drivers {
        if arguments.drivers {
            text += &format!("{}: {}\n", driver.name, driver.description);
            continue;
        }
        for device in (driver.list)() {
            if arguments.dump {
                text += &format!("# {}\n", printable(&device.detail));
            }
            text += &format!("{}\n", printable(&device.uri));
        }
    }
    if text.is_empty() {
        say(
            "note",
            "no device is attached. Servers are not listed: `tracehost devices --drivers` shows their URIs",
        );
    }
    print(&text)
}
