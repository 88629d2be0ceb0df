//! Where the samples fell.

use serde::Serialize;

/// The samples of one function.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Function {
    /// Demangled, or its address if no ELF names it.
    pub name: String,
    /// Those in its own code.
    pub self_samples: u64,
    /// The part of `self_samples` that was delayed because this function had masked interrupts.
    pub late_samples: u64,
    /// Its own, and the ones in what it calls or has inlined, as far as callers were recorded.
    pub total_samples: u64,
    /// How far its own share of all samples may be off, at 95% confidence, from 0 to 1.
    pub error: f64,
    /// `file:line` of its most sampled line.
    pub source: Option<String>,
}

/// One box of the flame graph: a function under one chain of callers. In a list, each comes after its caller.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Flame {
    pub(crate) name: String,
    pub(crate) depth: usize,
    pub(crate) samples: u64,
}

/// Half the width of Wilson's interval, which unlike the simpler one is not 0 for a share of 0 or 1.
pub(crate) fn share_error(part: u64, whole: u64) -> f64 {
    const Z: f64 = 1.96;
    let (share, count) = (part as f64 / whole as f64, whole as f64);
    Z * (share * (1.0 - share) * count + Z * Z / 4.0).sqrt() / (count + Z * Z)
}
