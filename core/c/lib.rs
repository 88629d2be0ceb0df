//! Empty: the build script makes the archive.
#![no_std]
