//! The flags of `probe-rs run` that tracehost does not implement.
//!
//! A project's runner line may still have them. Each is either accepted and ignored, or refused with a message that
//! names it.

use clap::{Arg, ArgAction};

/// Flags that are accepted and ignored, since tracehost behaves that way anyway. The last two are libtest's.
const NEEDLESS: &str = "catch-hardfault catch-reset disable-progressbars no-catch-hlt no-catch-svc no-location \
    non-interactive reset nocapture show-output";

/// Flags that are refused, each with its environment variable, if it has one.
const REFUSED: [(&str, Option<&str>); 19] = [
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
    ("scan-region", None),
    ("semihosting-file", None),
    ("stack-frame-limit", None),
    ("target-output-file", None),
    ("token", None),
];

pub(super) fn all() -> Vec<Arg> {
    let flag = |name: &'static str| Arg::new(name).long(name).hide(true);
    let needless = NEEDLESS.split(' ').map(|name| flag(name).action(ArgAction::SetTrue));
    let refused = REFUSED.map(|(name, variable)| {
        let refuse = move |value: &str| match (value, variable) {
            ("false", _) => Ok(false),
            (_, None) => Err(format!("tracehost has no --{name}, as probe-rs has. Leave it out")),
            (_, Some(variable)) => Err(format!(
                "tracehost has no --{name}, as probe-rs has. Leave it out, and unset {variable}"
            )),
        };
        flag(name).env(variable).num_args(0..=1).default_missing_value("true").value_parser(refuse)
    });
    let unstable = Arg::new("unstable").short('Z').hide(true);
    needless.chain(refused).chain([unstable]).collect()
}
