//! The repository's chores, one to a file. The tests use this library to build and run firmware.

pub mod api;
pub mod bench;
pub mod board;
pub mod c;
pub mod chips;
pub mod corpus;
mod crash;
pub mod demo;
pub mod examples;
pub mod fuzz;
pub mod lint;
mod linux;
pub mod paths;
pub mod picture;
pub mod process;
pub mod release;
pub mod renode;
pub mod rocket;
pub mod setup;
mod steps;
pub mod systems;
pub mod test;
pub mod tracehost;
mod u_boot;
pub mod zephyr;
