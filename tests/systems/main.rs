//! The slow tests, which `cargo xtask systems` runs: Linux, U-Boot, models of chips, a core's RTL and the corpus.

mod chips;
mod corpus;
mod linux;
mod renode;
mod rocket;
mod u_boot;
