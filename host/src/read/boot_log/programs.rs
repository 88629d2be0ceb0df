//! The programs of a boot, each known by its banner.

use super::line::pattern;
use regex::Regex;
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Program {
    Boot0,
    TegraBoot,
    Sbl,
    Lk,
    Coreboot,
    Tpl,
    Spl,
    Bl2,
    Bl31,
    Cboot,
    OpenSbi,
    UBoot,
    Linux,
}

/// Each program's name and a regex for its banner. The order must be that of `Program`, since `name` indexes by it.
const BANNERS: [(Program, &str, &str); 13] = [
    (Program::Boot0, "BOOT0", r"HELLO! S?BOOT0? is starting"),
    (Program::TegraBoot, "TegraBoot", r"\[L4T TegraBoot\] \(version"),
    (Program::Sbl, "SBL", r"^Format: Log Type - Time\(microsec\)"),
    (Program::Lk, "LK", r"^(?:\[\d+\] )?welcome to lk"),
    (Program::Coreboot, "coreboot", r"coreboot-[ -~]+ (?:bootblock|[a-z]{3}stage) starting"),
    (Program::Tpl, "TPL", r"U-Boot TPL 20"),
    (Program::Spl, "SPL", r"U-Boot SPL 20"),
    (Program::Bl2, "BL2", r"^NOTICE: +BL2: v\d"),
    (Program::Bl31, "BL31", r"^NOTICE: +BL31: v\d"),
    (Program::Cboot, "CBoot", r"^Welcome to (?:L4T )?Cboot"),
    (Program::OpenSbi, "OpenSBI", r"^\W*OpenSBI v?\d"),
    (Program::UBoot, "U-Boot", r"^\W*U-Boot 20\d\d\.\d\d"),
    (Program::Linux, "Linux", r"^\W*Linux version \d"),
];

impl Program {
    pub(super) fn name(self) -> &'static str {
        BANNERS[self as usize].1
    }

    pub(super) fn of_banner(text: &str) -> Option<Self> {
        static ANY: LazyLock<Regex> =
            LazyLock::new(|| pattern(&BANNERS.map(|(.., banner)| format!("({banner})")).join("|")));
        let found = ANY.is_match(text).then(|| ANY.captures(text))??;
        (1..).zip(BANNERS).find_map(|(group, (program, ..))| found.get(group).map(|_| program))
    }

    /// Whether only a reset can lead from `earlier` to this one. Firmware such as OpenSBI may run
    /// before U-Boot or after it, but the programs that set up memory come first.
    pub(super) fn cannot_follow(self, earlier: Self) -> bool {
        use Program::*;
        match self {
            _ if earlier == Linux => true,
            Boot0 | TegraBoot | Tpl => true,
            Sbl | Coreboot | Spl | Bl2 => matches!(earlier, Bl31 | OpenSbi | UBoot),
            Lk | Bl31 | Cboot | OpenSbi | UBoot | Linux => false,
        }
    }
}
