//! The flags of `probe-rs run` that tracehost does not implement.
//!
//! A project's runner line may still have them. Each is either accepted and ignored, or refused with a message that
//! names it.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command};

/// Flags that are accepted and ignored, since tracehost behaves that way anyway. The last two are libtest's.
const NEEDLESS: &str = "catch-hardfault catch-reset disable-progressbars no-catch-hlt no-catch-svc no-location \
    non-interactive reset nocapture show-output";

/// Flags that are refused, each with its environment variable, if it has one.
const REFUSED: [(&str, Option<&str>); 20] = [
    ("always-print-stacktrace", None),
    ("base-address", None),
    ("cycle-power", Some("PROBE_RS_CYCLE_POWER")),
    ("dry-run", Some("PROBE_RS_DRY_RUN")),
    ("flash-layout", None),
    ("host", Some("PROBE_RS_REMOTE_HOST")),
    ("list-rtt", None),
    ("log-file", None),
    ("log-format", None),
    ("log-to-folder", None),
    ("preset", Some("PROBE_RS_CONFIG_PRESET")),
    ("read-flasher-rtt", None),
    ("report", None),
    ("rtt-down-channel", None),
    ("rtt-scan-memory", None),
    ("scan-region", None),
    ("semihosting-file", None),
    ("stack-frame-limit", None),
    ("target-output-file", None),
    ("token", None),
];

/// Adds both kinds of flag to a command. It has no fields, since parsing fails if a refused flag is given.
pub(super) struct OtherFlags;

impl clap::Args for OtherFlags {
    fn augment_args(command: Command) -> Command {
        let flag = |name: &'static str| Arg::new(name).long(name).hide(true);
        let needless = NEEDLESS.split(' ').map(|name| flag(name).action(ArgAction::SetTrue));
        // A refused flag takes a value only after `=`. Otherwise it would take the firmware's path for its value, and
        // the error would be about a missing firmware.
        let refused = REFUSED.map(|(name, variable)| {
            flag(name)
                .env(variable)
                .num_args(0..=1)
                .require_equals(true)
                .default_missing_value("true")
        });
        let of_libtest = [Arg::new("unstable").short('Z').hide(true), flag("test-threads")];
        command.args(needless).args(refused).args(of_libtest)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for OtherFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let is_given = |name| matches.get_one::<String>(name).is_some_and(|value| value != "false");
        let Some((name, variable)) = REFUSED.into_iter().find(|(name, _)| is_given(name)) else {
            return Ok(Self);
        };
        let unset = variable.map(|variable| format!(", and unset {variable}")).unwrap_or_default();
        let message = format!(
            "--{name} is a flag of probe-rs that tracehost cannot honour. Leave it out{unset}"
        );
        Err(clap::Error::raw(ErrorKind::UnknownArgument, message))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(drop)
    }
}
