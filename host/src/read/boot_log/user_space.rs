//! Finds when the kernel started init, and when user space finished booting: at the login prompt, or by systemd's own
//! report.

use super::axis::Axis;
use super::boot::Boot;
use super::line::{Line, Origin, pattern};
use super::stages::Moment;
use crate::trace::event::{Certainty, Nanos};
use crate::trace::units::parse_decimal;
use regex::Regex;
use std::sync::LazyLock;

/// The stage's name if no line says when init started. The stage then includes the end of the kernel's boot.
const WITH_KERNEL: &str = "kernel and user space";

/// What an init prints as soon as it starts.
const FIRST_WORDS: &str = concat!(
    r"^INIT: version|^init started|^init: Console is alive|^ *OpenRC .* is starting up|^Loading, please wait",
    r"|systemd\[1\]: (?:System time |Inserted module |Failed to find module |systemd v?\d)",
);
const LATER_WORDS: &str =
    r"systemd\[1\]: |^\[  OK  \] |^INIT: |^init: |^procd: |^Starting [!-~]+: OK|^ \* .*\[ ok \]";
/// A login prompt, or the prompt of a root shell that needs no login. A capture may end before the colon of `login:`.
const PROMPTS: &str = r"^ *(?:[A-Za-z0-9(][-.()A-Za-z0-9_]* )?login(?:: |:?$)|^Please press Enter to activate this console|^\[?root@[ -~]+# ?|^[/~] # ?";

static SIGN: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[FIRST_WORDS, LATER_WORDS, PROMPTS].join("|")));
static FIRST: LazyLock<Regex> = LazyLock::new(|| pattern(FIRST_WORDS));
static PROMPT: LazyLock<Regex> = LazyLock::new(|| pattern(PROMPTS));
/// What the kernel prints only before it starts init.
static BEFORE_INIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^VFS: Mounted root|^devtmpfs: mounted|^clk: Disabling unused|^ALSA device list|^smp: Brought up|^calling .* @ 1$",
    )
});
static LOGIN_TARGET: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"systemd\[1\]: Reached target .*Login Prompts"));
/// One term of `Startup finished in 2.1s (kernel) + 1min 3.5s (userspace)`.
static STARTUP_TERM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:(\d{1,4})min )?(?:([.0-9]{1,9})s |(\d{1,3})ms )?\((kernel|initrd|userspace)\)")
});

/// Whether `text` shows that user space runs.
pub(super) fn is_sign(text: &str) -> bool {
    SIGN.is_match(text)
}

pub(super) fn is_prompt(text: &str) -> bool {
    PROMPT.is_match(text) && !text.starts_with("Last login")
}

/// The times in systemd's line `Startup finished in ...`, by Linux's clock: when init started, and when start-up
/// ended.
#[derive(Clone, Copy)]
pub(super) struct Startup {
    init: Nanos,
    pub(super) end: Nanos,
}

impl Startup {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let terms =
            text.split_once("Startup finished in ").filter(|_| text.contains("(userspace)"))?.1;
        let mut startup = Self { init: 0, end: 0 };
        for term in STARTUP_TERM.captures_iter(terms).take(3) {
            let part = |group, places| {
                term.get(group).and_then(|own| parse_decimal(own.as_str(), places)).unwrap_or(0)
                    as Nanos
            };
            startup.end += 60 * part(1, 9) + part(2, 9) + part(3, 6);
            if &term[4] == "kernel" {
                startup.init = startup.end;
            }
        }
        // In a container there is no term for the kernel, and the times count from elsewhere.
        (startup.init > 0).then_some(startup)
    }
}

/// When Linux started init, if a line says so.
pub(super) fn start_of_init(boot: &Boot, axis: &Axis) -> Option<Moment> {
    let by_kernel = boot.hand_over().and_then(|place| Moment::of(&boot.lines[place], axis));
    by_kernel.or_else(|| Some(Moment::exact(axis.linux_origin + boot.startup?.init)))
}

/// For a boot that reached init with no line to say when: the latest time at which init is known not to have started.
pub(super) fn time_before_init(boot: &Boot, axis: &Axis) -> Option<Nanos> {
    let sign = boot.hand_over().or(boot.user_space)?;
    let follows_at_once = boot.hand_over().is_some() || FIRST.is_match(&boot.lines[sign].text);
    let is_before = |line: &&Line| {
        line.printk.is_some() && (follows_at_once || BEFORE_INIT.is_match(&line.text))
    };
    let latest = boot.lines[..sign].iter().rfind(is_before);
    Some(latest.and_then(|line| axis.time_of(line)).unwrap_or(axis.linux_origin))
}

pub(super) struct UserSpace {
    pub(super) name: &'static str,
    pub(super) start: Nanos,
    pub(super) end: Nanos,
    pub(super) length: Certainty,
    /// What ends the stage, in words.
    pub(super) landmark: Option<&'static str>,
}

impl UserSpace {
    /// `None` if no line is of user space, or there is no clock to place it by.
    pub(super) fn of(boot: &Boot, axis: &Axis) -> Option<Self> {
        boot.user_space.filter(|_| boot.shows_linux_booting())?;
        let lines = &boot.lines[..boot.login.map_or(boot.lines.len(), |login| login + 1)];
        let prompt = boot
            .login
            .and_then(|login| Some(Moment::about(axis.beginning_of(&boot.lines[login])?)));
        if !boot.has_linux() {
            // With `quiet`, the kernel prints nothing, so its time cannot be told apart from that of user space.
            let start = axis.arrival_of(&boot.lines[boot.leaves_loader?])?;
            let (name, landmark) = (WITH_KERNEL, Some("the login prompt"));
            return Some(Self {
                name,
                start,
                end: prompt?.time,
                length: Certainty::About,
                landmark,
            });
        }
        let target =
            || Moment::of(lines.iter().find(|line| LOGIN_TARGET.is_match(&line.text))?, axis);
        let (end, landmark) = match (prompt.or_else(target), boot.startup) {
            (Some(end), _) => (Some(end), Some("the login prompt")),
            (None, Some(own)) => (
                Some(Moment::exact(axis.linux_origin + own.end)),
                Some("the end of systemd's start-up"),
            ),
            (None, None) => (None, boot.login.map(|_| "the login prompt")),
        };
        // If nothing marks its end, user space was booting at least until the last line that it printed. Later
        // messages of the kernel prove nothing about user space.
        let last = lines.iter().rposition(|line| is_sign(&line.text))?;
        let is_bound = |line: &&Line| line.origin != Origin::Listing || is_sign(&line.text);
        let bound =
            || lines[..=last].iter().filter(is_bound).filter_map(|line| axis.time_of(line)).max();
        let (name, start) = match start_of_init(boot, axis) {
            Some(start) => ("user space", start),
            None => (WITH_KERNEL, Moment::exact(time_before_init(boot, axis)?)),
        };
        let length = end.map_or(Certainty::AtLeast, |end| start.certainty_until(end));
        let end = end.map(|own| own.time).or_else(bound).unwrap_or(start.time);
        Some(Self { name, start: start.time, end, length, landmark })
    }
}
