//! Limits on what an input may hold, so that a damaged or hostile one cannot exhaust memory.
//!
//! Each limit is far above real use. `docs/limits.md` states them, and must change with them.

use super::units::grouped;
use crate::error::{Result, fail};
use std::sync::OnceLock;

/// Returns how many bytes the process has allocated. Only a program that owns the allocator can know that, so the
/// command line sets this. In the library it is unset, and there is no limit on memory.
pub(crate) static MEMORY_IN_USE: OnceLock<fn() -> usize> = OnceLock::new();

const DECODE_A_PART: &str = "Decode a part at a time: a capture can be cut anywhere, as by `split`";

#[derive(Clone, Copy)]
pub(crate) struct Limit {
    most: usize,
    what: &'static str,
    advice: &'static str,
}

impl Limit {
    pub(crate) const NAME_BYTES: Self = Self::new(65_536, "bytes in one name", "Shorten the name");
    pub(crate) const CORES: Self =
        Self::new(4096, "cores", "Check that it comes from one of tracecore's recorders");
    pub(crate) const THREADS: Self =
        Self::new(131_072, "threads and open async spans", "Import a shorter trace");
    pub(crate) const SITES: Self = Self::new(262_144, "sites", DECODE_A_PART);
    pub(crate) const CONTEXTS: Self =
        Self::new(131_072, "tasks and interrupts in one run", DECODE_A_PART);
    pub(crate) const ROWS: Self = Self::new(
        200_000,
        "rows in one run's summary",
        "Choose some with --name, --domain or --core, or a stretch with --from and --to",
    );
    pub(crate) const RUNS: Self = Self::new(20_000, "runs", DECODE_A_PART);
    pub(crate) const BOOT_LINES: Self =
        Self::new(500_000, "lines in one boot", "Cut the log after the boot");
    /// Catches an input that is within each of the other limits, but needs too much memory in all.
    const MEBIBYTES: Self = Self::new(256, "MiB of names, figures and open spans", DECODE_A_PART);

    const fn new(most: usize, what: &'static str, advice: &'static str) -> Self {
        Self { most, what, advice }
    }

    #[inline(always)]
    pub(crate) fn check(self, count: usize) -> Result<()> {
        if count <= self.most { Ok(()) } else { self.refuse() }
    }

    #[cold]
    fn refuse(self) -> Result<()> {
        fail!("it has more than {} {}. {}", grouped(self.most as u64), self.what, self.advice)
    }
}

/// Measures how much memory has been allocated since its creation, to hold that to `Limit::MEBIBYTES`.
pub(crate) struct Growth(usize);

impl Growth {
    pub(crate) fn from_now() -> Self {
        Self(memory_in_use())
    }

    pub(crate) fn check(&self) -> Result<()> {
        Limit::MEBIBYTES.check(memory_in_use().saturating_sub(self.0).div_ceil(1 << 20))
    }
}

fn memory_in_use() -> usize {
    MEMORY_IN_USE.get().map_or(0, |in_use| in_use())
}

/// Guards against a decompression bomb: `packed` bytes may unpack to 200 times their size, plus 256 MiB.
pub(crate) fn may_expand(packed: u64, unpacked: u64) -> bool {
    unpacked <= packed.saturating_mul(200).saturating_add(256 << 20)
}
