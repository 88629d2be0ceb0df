//! The driver that reads a target's memory through a gdb stub.
//!
//! Most stubs read memory only while the core is halted, so the core is halted for each poll. OpenOCD can often read
//! while it runs. However the capture ends, dropping the `Stub` tries to leave the firmware running.

mod protocol;

use super::memory::{Memory, Plan, Poller};
use super::{Driver, Source, Target, Uri, tcp};
use crate::error::{Result, fail};
use crate::trace::bytes::from_hex;
use protocol::{Connection, to_hex};
use std::io::{Read, Write};
use std::time::Duration;

pub(super) const DRIVER: Driver = Driver {
    name: "gdb",
    description: "RTT or the ring itself, through a gdb stub: gdb://127.0.0.1:3333",
    parameters: &["via", "ram"],
    can_reset: true,
    open,
    list: Vec::new,
};

const REPLY_TIMEOUT: Duration = Duration::from_secs(10);
/// Each halt disturbs the firmware, so it runs for at least this long in between.
const SHORTEST_RUN: Duration = Duration::from_millis(10);

pub(super) struct Stub<S: Read + Write> {
    connection: Connection<S>,
    /// The most bytes of memory that one reply can carry.
    piece: usize,
    server: Server,
}

#[derive(Clone, Copy, PartialEq)]
enum Server {
    Qemu,
    /// OpenOCD is run and halted with its monitor commands, not with gdb's `c` and Ctrl-C. It remembers a Ctrl-C that
    /// arrives while the core is halted, and would halt the next run with it.
    OpenOcd {
        is_running: bool,
        reading: Reading,
    },
    BlackMagic,
    Renode,
    Other,
}

/// Whether memory can be read while the core runs, which some debug modules cannot do.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Untried,
    WhileRunning,
    WhileHalted,
}

fn open(uri: &Uri, target: &Target) -> Result<Box<dyn Source>> {
    let plan = Plan::new(uri, target)?;
    Poller::start(Stub::greet(tcp::connect(uri, REPLY_TIMEOUT)?)?, plan)
}

impl<S: Read + Write> Stub<S> {
    pub(super) fn greet(stream: S) -> Result<Self> {
        let mut connection = Connection::new(stream);
        // Some stubs refuse the request with no feature in it.
        let features = connection.request("qSupported:swbreak+")?;
        let feature = |name| features.split(';').find_map(|feature| feature.strip_prefix(name));
        let size = feature("PacketSize=").and_then(|size| usize::from_str_radix(size, 16).ok());
        // Turn acknowledgements off where possible: while OpenOCD waits for one, it swallows a Ctrl-C.
        if feature("QStartNoAckMode") == Some("+") {
            connection.acknowledges = connection.request("QStartNoAckMode")? != "OK";
        }
        let piece = (size.unwrap_or(0).clamp(256, 1 << 14) - 64) / 2 / 8 * 8;
        // The `Stub` is made before `identify`, so that its `Drop` resumes the firmware if that call fails.
        let mut stub = Self { connection, piece, server: Server::Other };
        stub.server = stub.identify()?;
        Ok(stub)
    }

    /// Finds out which program the stub is. Leaves the core halted.
    fn identify(&mut self) -> Result<Server> {
        self.connection.send("?")?;
        if !self.connection.wait_for_stop()? {
            return self.attach().map(|()| Server::BlackMagic);
        } else if self.connection.request("qqemu.sstepbits")?.starts_with("ENABLE=") {
            return Ok(Server::Qemu);
        }
        Ok(match self.connection.monitor("version")? {
            Some(version) if version.contains("Open On-Chip Debugger") => {
                Server::OpenOcd { is_running: false, reading: Reading::Untried }
            }
            Some(version) if version.contains("Renode") => Server::Renode,
            _ => Server::Other,
        })
    }

    /// Black Magic Probe has no target until it is told to scan for one. Its versions name that command differently.
    fn attach(&mut self) -> Result<()> {
        if !(self.obeys("auto_scan")? || self.obeys("swdp_scan")?) {
            fail!("the stub has no target. Check the wiring and the power, and start the firmware");
        }
        self.connection.send("vAttach;1")?;
        self.connection.wait_for_stop().map(drop)
    }

    fn obeys(&mut self, command: &str) -> Result<bool> {
        Ok(self.connection.monitor(command)?.is_some())
    }

    fn set_running(&mut self, is_wanted: bool) -> Result<()> {
        if let Server::OpenOcd { is_running, .. } = &mut self.server
            && std::mem::replace(is_running, is_wanted) != is_wanted
        {
            self.obeys(if is_wanted { "resume" } else { "halt" })?;
        }
        Ok(())
    }

    fn read_as_it_is(&mut self, mut address: u64, mut bytes: &mut [u8]) -> Result<()> {
        while !bytes.is_empty() {
            let wanted = bytes.len().min(self.piece);
            // A stub may send less than it was asked for.
            match from_hex(&self.connection.request(&format!("m{address:x},{wanted:x}"))?) {
                Some(read) if (1..=wanted).contains(&read.len()) => {
                    bytes[..read.len()].copy_from_slice(&read);
                    address = address.wrapping_add(read.len() as u64);
                    bytes = &mut bytes[read.len()..];
                }
                _ => fail!(
                    "the stub cannot read at {address:#x}. Check the ELF, or the parameter `ram`"
                ),
            }
        }
        Ok(())
    }
}

impl<S: Read + Write> Memory for Stub<S> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let result = self.read_as_it_is(address, bytes);
        if self.server != (Server::OpenOcd { is_running: true, reading: Reading::Untried }) {
            return result;
        } else if result.is_ok() {
            self.server = Server::OpenOcd { is_running: true, reading: Reading::WhileRunning };
            return result;
        }
        self.set_running(false)?;
        let result = self.read_as_it_is(address, bytes);
        match result {
            Ok(()) => {
                self.server = Server::OpenOcd { is_running: false, reading: Reading::WhileHalted }
            }
            // The read fails on a halted core too, so the address is bad. Whether reads work while the core runs is
            // still unknown.
            Err(_) => self.set_running(true)?,
        }
        result
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        match self
            .connection
            .request(&format!("M{address:x},{:x}:{}", bytes.len(), to_hex(bytes)))?
            .as_str()
        {
            "OK" => Ok(()),
            _ => fail!("the stub cannot write at {address:#x}. Check that it may write to RAM"),
        }
    }

    fn reset_and_halt(&mut self) -> Result<()> {
        let is_reset = match self.server {
            Server::Qemu => self.obeys("system_reset")?,
            Server::BlackMagic => {
                self.connection.send("vRun;")?;
                self.connection.wait_for_stop()?
            }
            Server::Renode => self.obeys("machine Reset")?,
            _ => self.obeys("reset halt")? || self.obeys("reset")?,
        };
        if !is_reset {
            fail!(
                "the stub would not reset the target. Leave out --reset, and start the stub with the core halted"
            );
        }
        Ok(())
    }

    fn run_for(&mut self, time: Duration) -> Result<bool> {
        let time = if self.halts_to_read() { time.max(SHORTEST_RUN) } else { time };
        if let Server::OpenOcd { reading, .. } = self.server {
            self.set_running(true)?;
            std::thread::sleep(time);
            return self.set_running(reading != Reading::WhileHalted).map(|()| true);
        }
        self.connection.send("c")?;
        std::thread::sleep(time);
        self.connection.interrupt();
        self.connection.wait_for_stop()
    }

    fn registers(&mut self) -> Option<Vec<u8>> {
        from_hex(&self.connection.request("g").ok()?)
    }

    fn halts_to_read(&self) -> bool {
        !matches!(
            self.server,
            Server::OpenOcd { reading: Reading::Untried | Reading::WhileRunning, .. }
        )
    }
}

impl<S: Read + Write> Drop for Stub<S> {
    /// Leaves the firmware running. Not every stub resumes the core when its client detaches.
    fn drop(&mut self) {
        let resumed = match self.server {
            Server::Qemu | Server::BlackMagic => Ok(()),
            Server::OpenOcd { .. } => self.set_running(true),
            Server::Renode | Server::Other => self.obeys("resume").map(drop),
        };
        if resumed.is_ok() {
            let _ = self.connection.request("D");
        }
    }
}
