//! `tracehost`, with one more probe if `TEST_PROBE_RAM` names the file that holds QEMU's RAM.

mod probe;

#[global_allocator]
static ALLOCATOR: cap::Cap<std::alloc::System> = cap::Cap::new(std::alloc::System, usize::MAX);

fn main() -> std::process::ExitCode {
    if std::env::var_os(probe::RAM_VARIABLE).is_some() {
        probe_rs::plugin::register_plugin(probe_rs::plugin::Plugin {
            probe_drivers: &[&probe::Factory],
            ..Default::default()
        });
    }
    tracehost::cli::main(|| ALLOCATOR.allocated())
}
