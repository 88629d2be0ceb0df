//! A gdb stub, such as OpenOCD's or QEMU's. A stub reads memory only while the core is halted.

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
    description: "RTT or the ring itself, through a gdb stub, halting the core to read: gdb://127.0.0.1:3333",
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
    /// The most bytes that one packet can carry.
    piece: usize,
    is_qemu: bool,
}

fn open(uri: &Uri, target: &Target) -> Result<Box<dyn Source>> {
    let plan = Plan::new(uri, target)?;
    let notice = "each read halts the core, which stretches the times of whatever it was doing";
    Poller::start(Stub::greet(tcp::connect(uri, REPLY_TIMEOUT)?)?, plan, Some(notice.into()))
}

impl<S: Read + Write> Stub<S> {
    pub(super) fn greet(stream: S) -> Result<Self> {
        let mut connection = Connection::new(stream);
        // Some stubs refuse the request with no feature in it.
        let features = connection.request("qSupported:swbreak+")?;
        let feature = |name| features.split(';').find_map(|feature| feature.strip_prefix(name));
        let size = feature("PacketSize=").and_then(|size| usize::from_str_radix(size, 16).ok());
        // While OpenOCD waits for an acknowledgement, it swallows an interrupt.
        if feature("QStartNoAckMode") == Some("+") {
            connection.acknowledges = connection.request("QStartNoAckMode")? != "OK";
        }
        let piece = (size.unwrap_or(0).clamp(256, 1 << 14) - 64) / 2 / 8 * 8;
        // From here on, a failure leaves the firmware running too.
        let mut stub = Self { connection, piece, is_qemu: false };
        stub.connection.send("?")?;
        stub.connection.wait_for_stop()?;
        stub.is_qemu = stub.connection.request("qqemu.sstepbits")?.starts_with("ENABLE=");
        Ok(stub)
    }

    fn monitor(&mut self, command: &str) -> Result<bool> {
        Ok(self.connection.request(&format!("qRcmd,{}", to_hex(command.as_bytes())))? == "OK")
    }
}

impl<S: Read + Write> Memory for Stub<S> {
    fn read(&mut self, mut address: u64, mut bytes: &mut [u8]) -> Result<()> {
        while !bytes.is_empty() {
            let wanted = bytes.len().min(self.piece);
            // A stub may send less than it was asked for.
            match from_hex(&self.connection.request(&format!("m{address:x},{wanted:x}"))?) {
                Some(read) if (1..=wanted).contains(&read.len()) => {
                    bytes[..read.len()].copy_from_slice(&read);
                    (address, bytes) =
                        (address.wrapping_add(read.len() as u64), &mut bytes[read.len()..]);
                }
                _ => fail!(
                    "the stub cannot read at {address:#x}. Check the ELF, or the parameter `ram`"
                ),
            }
        }
        Ok(())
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
        if !(if self.is_qemu {
            self.monitor("system_reset")?
        } else {
            self.monitor("reset halt")? || self.monitor("reset")?
        }) {
            fail!(
                "the stub would not reset the target. Leave out --reset, and start the stub with the core halted"
            );
        }
        Ok(())
    }

    fn run_for(&mut self, time: Duration) -> Result<bool> {
        self.connection.send("c")?;
        std::thread::sleep(time.max(SHORTEST_RUN));
        self.connection.interrupt();
        self.connection.wait_for_stop()
    }

    fn halts_to_read(&self) -> bool {
        true
    }
}

impl<S: Read + Write> Drop for Stub<S> {
    /// Leaves the firmware running.
    fn drop(&mut self) {
        // OpenOCD does not resume the core when its client detaches.
        if self.is_qemu || self.monitor("resume").is_ok() {
            let _ = self.connection.request("D");
        }
    }
}
