//! `tracehost completions`: prints a shell's completion script.

use super::Cli;
use crate::error::Result;
use clap::CommandFactory;

/// Print a shell's completions
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tracehost completions bash > ~/.local/share/bash-completion/completions/tracehost
  tracehost completions zsh > ~/.zfunc/_tracehost
  tracehost completions fish > ~/.config/fish/completions/tracehost.fish")]
pub(super) struct Arguments {
    /// The shell to write them for
    shell: clap_complete::Shell,
}

pub(super) fn run(Arguments { shell }: Arguments) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "tracehost", &mut script);
    super::print(&String::from_utf8_lossy(&script))
}
