//! Reads the logs of launched firmware from its other RTT channels: defmt's, and those that carry text.

use super::Memory;
use super::rtt::Channel;
use crate::error::Result;
use crate::input::launch::{Following, Report};

#[derive(Default)]
pub(super) struct Logs(Vec<Log>);

struct Log {
    channel: Channel,
    is_defmt: bool,
    /// The channel's mode as the firmware had set it, for `restore_modes`.
    mode: u32,
}

impl Logs {
    pub(super) fn poll(
        &mut self,
        memory: &mut impl Memory,
        block: u64,
        flags: &Following,
        reports: &mut Vec<Report>,
    ) -> Result<()> {
        if self.0.is_empty() {
            self.find(memory, block, flags)?;
        }
        let mut are_there = true;
        for log in &self.0 {
            let mut bytes = Vec::new();
            are_there &= log.channel.read(memory, &mut bytes)?;
            if !bytes.is_empty() {
                reports.push(if log.is_defmt {
                    Report::Defmt(bytes)
                } else {
                    Report::Stdout(bytes)
                });
            }
        }
        // A channel is gone, as after a reset. The next poll finds them all again, and sets their mode again.
        if !are_there {
            self.0.clear();
        }
        Ok(())
    }

    fn find(&mut self, memory: &mut impl Memory, block: u64, flags: &Following) -> Result<()> {
        for (number, channel) in Channel::all(memory, block)? {
            let is_wanted =
                flags.rtt_up_channels.is_empty() || flags.rtt_up_channels.contains(&number);
            if is_wanted && !channel.is_named(memory, c"tracecore") {
                let mode = channel.replace_mode(memory, flags.rtt_channel_mode as u32)?;
                self.0.push(Log { channel, is_defmt: channel.is_named(memory, c"defmt"), mode });
            }
        }
        Ok(())
    }

    /// Gives each channel its own mode back. In the mode `block-if-full`, the firmware would hang on a full channel
    /// once the host has stopped reading.
    pub(super) fn restore_modes(&mut self, memory: &mut impl Memory) {
        for log in self.0.drain(..) {
            let _ = log.channel.replace_mode(memory, log.mode);
        }
    }
}
