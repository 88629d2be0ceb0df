//! Reads the logs of launched firmware from its other RTT channels: defmt's, and those that carry text.

use super::Memory;
use super::rtt::Channel;
use crate::error::Result;
use crate::input::launch::{Following, Report};

/// Firmware may add a channel later, or set one up again after a reset. So the channels are looked at every so many polls.
const POLLS_PER_LOOK: u32 = 64;

#[derive(Default)]
pub(super) struct Logs {
    found: Vec<Log>,
    polls: u32,
}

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
        self.polls = self.polls.wrapping_add(1);
        if self.found.is_empty() || self.polls.is_multiple_of(POLLS_PER_LOOK) {
            self.find(memory, block, flags)?;
        }
        let mut are_there = true;
        for log in &self.found {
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
            self.found.clear();
        }
        Ok(())
    }

    fn find(&mut self, memory: &mut impl Memory, block: u64, flags: &Following) -> Result<()> {
        for (number, channel) in Channel::all(memory, block)? {
            let is_wanted =
                flags.rtt_up_channels.is_empty() || flags.rtt_up_channels.contains(&number);
            if is_wanted && !channel.is_named(memory, c"tracecore") {
                let mode = channel.replace_mode(memory, flags.rtt_channel_mode as u32)?;
                if self.found.iter().all(|log| log.channel != channel) {
                    self.found.push(Log {
                        channel,
                        is_defmt: channel.is_named(memory, c"defmt"),
                        mode,
                    });
                }
            }
        }
        Ok(())
    }

    /// Gives each channel its own mode back. In the mode `block-if-full`, the firmware would hang on a full channel
    /// once the host has stopped reading.
    pub(super) fn restore_modes(&mut self, memory: &mut impl Memory) {
        for log in self.found.drain(..) {
            let _ = log.channel.replace_mode(memory, log.mode);
        }
    }
}
