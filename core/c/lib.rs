//! This crate is empty. Cargo needs a target in order to run the build script, which makes the C library
//! `libtracecore_c.a`.
#![no_std]
