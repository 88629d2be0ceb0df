//! `tracehost`, with one more probe if `TEST_PROBE_FOLDER` names the folder of a mock core.

mod probe;

#[global_allocator]
static ALLOCATOR: cap::Cap<std::alloc::System> = cap::Cap::new(std::alloc::System, usize::MAX);

fn main() -> std::process::ExitCode {
    if std::env::var_os(probe::FOLDER_VARIABLE).is_some() {
        probe_rs::plugin::register_plugin(probe_rs::plugin::Plugin {
            probe_drivers: &[&probe::Factory],
            targets: &[probe::chip()],
            ..Default::default()
        });
    }
    tracehost::cli::main(|| ALLOCATOR.allocated())
}
