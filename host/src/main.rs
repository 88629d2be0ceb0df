//! The `tracehost` command.

fn main() -> std::process::ExitCode {
    tracehost::cli::main()
}
