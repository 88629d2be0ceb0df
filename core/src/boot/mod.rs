//! One trace through separately linked boot stages. `docs/riscv64-bring-up.md` is the guide.
//!
//! Each stage declares the same [`recorder!`](crate::recorder), with `memory: handed_over`, so
//! that the rings lie outside every stage's image. The first stage calls [`begin`]; each stage
//! calls [`hand_off`] before it jumps; and the next calls [`resume`]. Any of them may drain.
//!
//! [`stage`] and [`end_stage`] mark where each part of the boot begins and ends, which the host shows as a
//! waterfall chart. They work with any recorder.

mod early_stamp;
mod hand_over;
pub(crate) mod stages;

#[cfg(feature = "c-api")]
pub(crate) use hand_over::begin_with;
pub use hand_over::{ResumeError, begin, hand_off, relocate, resume, size};
pub use stages::{end_stage, stage, stage_since};
