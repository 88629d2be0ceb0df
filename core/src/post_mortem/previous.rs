//! The rings that the boot before this one left in RAM.

use crate::bind::{calls, sites};
use crate::drain::salvage;
use core::fmt;
use embedded_io::Write;

/// Why there is nothing to send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum NoPreviousRun {
    /// The memory holds no ring, as after power-on, or tracing has started and cleared it.
    Nothing,
    /// It holds a ring of other firmware.
    OtherBuild,
}

impl fmt::Display for NoPreviousRun {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Nothing => "no earlier boot left a trace",
            Self::OtherBuild => "the trace in memory is another build's",
        })
    }
}

impl core::error::Error for NoPreviousRun {}

/// The trace of the boot before this one, for a recorder with `memory: no_init`.
#[derive(Debug)]
pub struct PreviousRun(());

impl PreviousRun {
    /// Looks for it. Call this before [`start`](crate::start), which clears the memory.
    ///
    /// On RAM with ECC, call it only after a warm reset: reading what was never written can fault.
    ///
    /// # Errors
    ///
    /// If the memory holds anything but this build's rings.
    pub fn find() -> Result<Self, NoPreviousRun> {
        let first = calls::previous_ring(0)
            .filter(|first| first.has_signature())
            .ok_or(NoPreviousRun::Nothing)?;
        let is_ours = (0..).map_while(calls::previous_ring).all(|ring| ring.has_our_layout());
        if is_ours && first.setup().identity == sites::identity() {
            Ok(Self(()))
        } else {
            Err(NoPreviousRun::OtherBuild)
        }
    }

    /// Writes it as a run of its own.
    ///
    /// # Errors
    ///
    /// The writer's.
    pub fn send<W: Write>(self, writer: &mut W) -> Result<(), W::Error> {
        salvage::write_all((0..).map_while(calls::previous_ring), writer)
    }
}
