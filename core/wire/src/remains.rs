//! The layout of the file in which a hosted program keeps its rings, beside its trace. The file is mapped into
//! memory while the program runs. So if the program is killed, it still holds the records that had not reached the
//! trace.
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
/// Where the first ring is. It is a multiple of any operating system's page size, so that the ring can be mapped.
pub const RINGS_OFFSET: usize = 1 << 17;
/// The distance from one ring to the next. It too is a multiple of any operating system's page size.
pub const RING_STRIDE: usize = (1 << 22) + (1 << 16);

/// The start of the file. Its words are in the machine's own byte order.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    /// [`MAGIC`].
    pub magic: u64,
    /// The program's process id.
    pub process: u64,
    /// The offset in the trace at which this file's frames belong.
    pub start: u64,
    /// The offset in the trace at which those frames end. If it is before `start`, there are none.
    pub end: u64,
}
