//! How `tracehost run` starts firmware through a probe, and what it hears back beside the trace.
//!
//! The flags and their variables have the names of `probe-rs run`, so that a project need not change them.
#![cfg_attr(not(feature = "probe"), expect(dead_code, reason = "only a probe can launch"))]

use std::path::PathBuf;

/// One start of the firmware. It is followed until it stops.
#[derive(Clone)]
pub(crate) struct Launch {
    pub(crate) firmware: PathBuf,
    pub(crate) flags: Flags,
    /// Whether the chip has this firmware already, as for each test but the first.
    pub(crate) is_flashed: bool,
    /// The command line that a test gets when it asks for one by semihosting.
    pub(crate) command_line: Option<String>,
    /// Whether the firmware may contain the recorder. If not, no trace is searched for.
    pub(crate) has_recorder: bool,
}

#[derive(Clone, clap::Args)]
#[group(skip)]
pub(crate) struct Flags {
    #[command(flatten)]
    pub(crate) attaching: Attaching,
    #[command(flatten)]
    pub(crate) flashing: Flashing,
    #[command(flatten)]
    pub(crate) following: Following,
}

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "The probe")]
pub(crate) struct Attaching {
    /// The chip, as `probe-rs chip list` names it [default: as the ELF or the chip says]
    #[arg(long, env = "PROBE_RS_CHIP")]
    pub(crate) chip: Option<String>,
    /// A description of more chips, in probe-rs's YAML
    #[arg(long, value_name = "FILE", env = "PROBE_RS_CHIP_DESCRIPTION_PATH")]
    pub(crate) chip_description_path: Option<PathBuf>,
    /// One of several probes: its index, or VID:PID:SERIAL
    #[arg(long, env = "PROBE_RS_PROBE")]
    pub(crate) probe: Option<String>,
    /// The probe's speed
    #[arg(long, value_name = "KHZ", env = "PROBE_RS_SPEED")]
    pub(crate) speed: Option<u32>,
    /// The wires to the chip
    #[arg(long, env = "PROBE_RS_PROTOCOL", value_parser = ["swd", "jtag"], ignore_case = true)]
    pub(crate) protocol: Option<String>,
    /// Hold the chip in reset while attaching
    #[arg(long, env = "PROBE_RS_CONNECT_UNDER_RESET")]
    pub(crate) connect_under_reset: bool,
    /// Unlock a locked chip by erasing all of it, with any keys
    #[arg(long, env = "PROBE_RS_ALLOW_ERASE_ALL")]
    pub(crate) allow_erase_all: bool,
}

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Flashing")]
pub(crate) struct Flashing {
    /// Flash nothing if the chip has this firmware already
    #[arg(long)]
    pub(crate) preverify: bool,
    /// Read the firmware back afterwards
    #[arg(long)]
    pub(crate) verify: bool,
    /// Erase all the flash first
    #[arg(long)]
    pub(crate) chip_erase: bool,
    /// Keep the other bytes of each sector that is erased
    #[arg(long)]
    pub(crate) restore_unwritten: bool,
    /// Send one page at a time
    #[arg(long)]
    pub(crate) disable_double_buffering: bool,
    /// The flash algorithms to choose where several fit
    #[arg(long, value_name = "NAMES", env = "PROBE_RS_PREFER_FLASH_ALGO", value_delimiter = ',')]
    pub(crate) prefer_flash_algorithm: Vec<String>,
    /// What the chip takes: the ELF as it is, or an ESP-IDF image made from it [default: by the chip]
    #[arg(long, value_parser = ["target", "elf", "idf", "esp-idf", "espidf"], ignore_case = true)]
    pub(crate) binary_format: Option<String>,
    /// A section of the ELF to leave out; may be repeated
    #[arg(long, value_name = "NAME")]
    pub(crate) skip_section: Vec<String>,
    /// For an ESP32: the project's own bootloader
    #[arg(long, value_name = "FILE")]
    pub(crate) idf_bootloader: Option<PathBuf>,
    /// Its own partition table
    #[arg(long, value_name = "FILE")]
    pub(crate) idf_partition_table: Option<PathBuf>,
    /// The partition for the firmware
    #[arg(long, value_name = "NAME")]
    pub(crate) idf_target_app_partition: Option<String>,
    /// The mode of its flash, such as dio
    #[arg(long, value_name = "MODE")]
    pub(crate) idf_flash_mode: Option<String>,
    /// The frequency of its flash, such as 40mhz
    #[arg(long, value_name = "FREQUENCY")]
    pub(crate) idf_flash_freq: Option<String>,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Running")]
pub(crate) struct Following {
    /// Go on after a reset, such as a watchdog's
    #[arg(long)]
    pub(crate) no_catch_reset: bool,
    /// Go on after a HardFault
    #[arg(long)]
    pub(crate) no_catch_hardfault: bool,
    /// What a log does when its RTT channel is full
    #[arg(long, value_name = "MODE", default_value = "block-if-full")]
    pub(crate) rtt_channel_mode: ChannelMode,
    /// Print only the RTT channel with this number; may be repeated
    #[arg(long, value_name = "NUMBER")]
    pub(crate) rtt_up_channels: Vec<u64>,
}

/// The values are those of RTT's flags.
#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum ChannelMode {
    NoBlockSkip = 0,
    NoBlockTrim = 1,
    BlockIfFull = 2,
}

/// What launched firmware says beside its trace.
pub(crate) enum Report {
    /// Frames of defmt, from its own channel.
    Defmt(Vec<u8>),
    /// From any other RTT channel, or from semihosting.
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
    Ended(Ending),
}

pub(crate) enum Ending {
    /// The firmware exited by semihosting, with success.
    Exit,
    /// The firmware exited by semihosting with a failure, as after a panic in a test. The text has the details.
    FailedExit(String),
    /// The firmware stopped in any other way, which the text describes.
    Stopped(String),
}
