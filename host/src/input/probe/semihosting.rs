//! Serves the calls that firmware makes to its host at a breakpoint: the console, the time, and the exit.
//!
//! probe-rs has already set the result of each call to a failure. So a call that is not served here, such as one that
//! opens a file, simply fails on the target.

use crate::input::launch::{Ending, Report};
use probe_rs::semihosting::SemihostingCommand;
use probe_rs::{Core, Error};
use std::num::NonZeroU32;

const CONSOLE: &str = ":tt";
const STDOUT: NonZeroU32 = NonZeroU32::new(1).unwrap();
const STDERR: NonZeroU32 = NonZeroU32::new(2).unwrap();

pub(super) fn serve(
    call: SemihostingCommand,
    core: &mut Core,
    command_line: Option<&str>,
) -> Result<Option<Report>, Error> {
    use SemihostingCommand::*;
    let is_console = |handle| [STDOUT.get(), STDERR.get()].contains(&handle);
    match call {
        ExitSuccess => return Ok(Some(Report::Ended(Ending::Exit))),
        ExitError(details) => {
            return Ok(Some(Report::Ended(Ending::FailedExit(details.to_string()))));
        }
        WriteConsole(request) => return Ok(Some(Report::Stdout(request.read(core)?.into()))),
        Write(request) if is_console(request.file_handle()) => {
            let text = request.read(core)?;
            request.write_status(core, 0)?;
            let is_error = request.file_handle() == STDERR.get();
            return Ok(Some(if is_error { Report::Stderr(text) } else { Report::Stdout(text) }));
        }
        Open(request) if request.path(core)? == CONSOLE => match request.mode().as_bytes()[0] {
            b'w' => request.respond_with_handle(core, STDOUT)?,
            b'a' => request.respond_with_handle(core, STDERR)?,
            _ => {}
        },
        Close(request) if is_console(request.file_handle()) => request.success(core)?,
        GetCommandLine(request) => {
            command_line.map_or(Ok(()), |line| request.write_command_line_to_target(core, line))?
        }
        Time(request) => request.write_current_time(core)?,
        _ => {}
    }
    Ok(None)
}
