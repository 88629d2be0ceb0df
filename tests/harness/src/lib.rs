//! What the tests share: a scripted target for the real recorder, and ways to read what it sends.

pub mod decoding;
pub mod frames;
pub mod programs;
pub mod stepping;
pub mod target;
pub mod waiting;
