//! The `tracehost` command.

#[global_allocator]
static ALLOCATOR: cap::Cap<std::alloc::System> = cap::Cap::new(std::alloc::System, usize::MAX);

fn main() -> std::process::ExitCode {
    tracehost::cli::main(|| ALLOCATOR.allocated())
}
