//! The flags that say how to read a capture's times, and what to keep of it.

use crate::error::{Result, fail};
use crate::read::FORMATS;
use crate::trace::units::parse_duration;
use crate::{Filter, Options};
use std::path::PathBuf;

const FILTERS: &str = "Filters, which may be repeated, and in which * stands for anything";

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Selection {
    /// Leave out what happened before this time, such as 1.5ms, counted from the run's start
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    from: Option<i64>,
    /// Leave out what happened after this time
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    to: Option<i64>,
    /// Use this rate instead of the one in the capture
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    clock_hz: Option<u64>,
    /// Read the input as this, whatever it looks like
    #[arg(long, value_name = "NAME", value_parser = FORMATS.map(|format| format.name))]
    input_format: Option<String>,
    /// The metadata of a CTF stream, or the kernel's description file for a SystemView recording
    #[arg(long, value_name = "FILE")]
    pub(super) metadata: Option<PathBuf>,
    /// Align several inputs on the first instant of this name in each
    #[arg(long, value_name = "NAME")]
    align: Option<String>,
    /// Split each span that has a value with this label, by that value
    #[arg(long, value_name = "VALUE")]
    group_by: Option<String>,
    /// Keep only the spans and events of this name, and the samples inside such a span or stage
    #[arg(long, value_name = "NAME", help_heading = FILTERS)]
    name: Vec<String>,
    /// Keep only what this task or interrupt did. NAME#ID is one of several tasks of a name
    #[arg(long, value_name = "NAME", help_heading = FILTERS)]
    context: Vec<String>,
    /// Keep only this core, by name or number
    #[arg(long, value_name = "NAME", help_heading = FILTERS)]
    core: Vec<String>,
    /// Keep only this domain, or this category of an imported trace
    #[arg(long, value_name = "NAME", help_heading = FILTERS)]
    domain: Vec<String>,
}

impl Selection {
    /// The decoder's options for these flags. `inputs` is the number of inputs, of which `--align` needs several.
    pub(super) fn options(&self, inputs: usize) -> Result<Options> {
        if self.from.zip(self.to).is_some_and(|(from, to)| from >= to) {
            fail!("--from must be earlier than --to");
        } else if self.align.is_some() && inputs < 2 {
            fail!("--align ties several inputs together. Give another, or leave it out");
        }
        Ok(Options {
            from_ns: self.from,
            to_ns: self.to,
            clock_hz: self.clock_hz,
            input_format: FORMATS.iter().find(|own| Some(own.name) == self.input_format.as_deref()),
            align: self.align.clone(),
            group_by: self.group_by.clone(),
            filter: Filter {
                names: self.name.clone(),
                contexts: self.context.clone(),
                cores: self.core.clone(),
                domains: self.domain.clone(),
            },
            ..Options::default()
        })
    }
}
