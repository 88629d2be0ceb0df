//! The file beside a hosted program's trace. It is mapped while the program runs, and so holds
//! what was not yet in the trace if the program was killed.
//!
//! It has a [`Header`], then frames from [`FRAMES_OFFSET`], and from [`RINGS_OFFSET`] a ring in
//! each [`RING_STRIDE`].

use bytemuck::{Pod, Zeroable};

/// What is added to the trace's path.
pub const SUFFIX: &str = ".rings";
/// The first bytes.
pub const MAGIC: u64 = u64::from_le_bytes(*b"trRings2");
/// Where the frames are that have left the rings, and may not have reached the trace.
pub const FRAMES_OFFSET: usize = 64;
/// A multiple of any page's size.
pub const RINGS_OFFSET: usize = 1 << 17;
/// Also such a multiple.
pub const RING_STRIDE: usize = (1 << 22) + (1 << 16);

/// Its words are in the machine's own order.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    /// [`MAGIC`].
    pub magic: u64,
    /// The program's process id.
    pub process: u64,
    /// Where in the trace the frames begin.
    pub start: u64,
    /// Where they end. If that is before their start, there are none.
    pub end: u64,
}
