//! The slow tests, which `cargo xtask systems` runs: Linux, U-Boot, models of chips and a core's RTL.

mod chips;
mod linux;
mod renode;
mod rocket;
mod u_boot;
