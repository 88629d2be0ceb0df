//! Domains: groups of tracepoints that are switched on and off together.

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A run-time switch for a group of tracepoints. It starts enabled.
///
/// ```
/// # use tracecore::clock::{Rate, Scripted};
/// # static CLOCK: Scripted = Scripted::new(Rate::hz(1));
/// # tracecore::recorder! { clock: &CLOCK, bytes: 512 }
/// static NET: tracecore::Domain = tracecore::Domain::new();
///
/// # fn main() {
/// tracecore::instant!(domain: NET, "link up");
/// NET.disable();
/// # }
/// ```
///
/// It must be a static, and its name, in lower case, is the domain's name. To compile domains out,
/// in every crate of a build, list their names in an environment variable:
/// `TRACECORE_DOMAINS_OFF=net,usb cargo build`.
///
/// The events of a kernel's hooks have no domain. They are switched by [`Class`](crate::Class).
#[derive(Debug, Default)]
#[repr(C)]
pub struct Domain {
    /// It says "disabled" so that an enabled domain is all zeros, goes in `.bss` and takes no flash. It must stay
    /// the first field: the C header reads the first byte of `DEFAULT` as `tracecore_disabled_`.
    disabled: AtomicBool,
    /// The domain's number in the table of callbacks, from 1. It is 0 until a subscriber first enables the domain,
    /// and is then set once, by compare-and-swap.
    #[cfg(feature = "callbacks")]
    pub(super) number: core::sync::atomic::AtomicU32,
}

/// The domain of tracepoints that name none.
#[cfg_attr(feature = "c-api", unsafe(export_name = "tracecore_disabled_"))]
pub static DEFAULT: Domain = Domain::new();

impl Domain {
    /// An enabled domain.
    pub const fn new() -> Self {
        Self {
            disabled: AtomicBool::new(false),
            #[cfg(feature = "callbacks")]
            number: core::sync::atomic::AtomicU32::new(0),
        }
    }

    /// Lets its tracepoints record.
    #[inline]
    pub fn enable(&self) {
        self.disabled.store(false, Relaxed);
    }

    /// Stops its tracepoints from recording, and from evaluating their arguments.
    /// A span that is open still records its end.
    #[inline]
    pub fn disable(&self) {
        self.disabled.store(true, Relaxed);
    }

    /// Whether its tracepoints record.
    #[inline(always)]
    pub fn is_enabled(&self) -> bool {
        !self.disabled.load(Relaxed)
    }
}
