//! `tracehost man`: prints the manual page, which is generated from the commands' help.

use super::Cli;
use crate::error::{Error, Result};
use clap::{Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use std::io;

/// Print the manual page
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tracehost man | man -l -
  tracehost man > ~/.local/share/man/man1/tracehost.1")]
pub(super) struct Arguments {}

pub(super) fn run(_: Arguments) -> Result<u8> {
    super::print(&page().map_err(Error::cannot_write)?)
}

/// One page for all the commands, so that there is one file to install.
fn page() -> io::Result<String> {
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    let (man, mut page) = (Man::new(program.clone()), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    notes(&program).to_writer(&mut page)?;
    for command in program.get_subcommands() {
        let title = format!("TRACEHOST {}", command.get_name().to_uppercase());
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        Roff::new().control("SH", [&*title]).text([roman(about)]).to_writer(&mut page)?;
        let (man, mut sections) = (Man::new(command.clone()), Vec::new());
        man.render_synopsis_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        page.extend(String::from_utf8_lossy(&sections).replace("\n.SH ", "\n.SS ").bytes());
        notes(command).to_writer(&mut page)?;
    }
    Ok(String::from_utf8_lossy(&page).into())
}

/// The examples that end a command's help, with their lines kept as they are.
fn notes(command: &Command) -> Roff {
    let mut roff = Roff::new();
    let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    roff.control("PP", []).control("nf", []).text([roman(text)]).control("fi", []);
    roff
}
