//! What the tests share: a scripted target for the real recorder, and ways to read what it sends.

pub mod alone;
pub mod cli;
pub mod debug_port;
pub mod decoding;
pub mod every_example;
pub mod frames;
pub mod mock_core;
mod mock_cpu;
pub mod pages;
pub mod programs;
pub mod stepping;
pub mod target;
pub mod waiting;
