//! Stands between a program and whoever started `stagelink run`, so that signals and the exit status pass through.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{self, Command, ExitCode, ExitStatus};

use crate::failure::Failure;
use crate::{signals, terminal};

/// Runs the program to its end. No signal that it may survive ends this process before it.
pub fn run(command: &mut Command) -> io::Result<ExitStatus> {
    // Signals are caught only afterwards, so the program inherits those that are ignored, as under `nohup`.
    let status = wait(&mut command.spawn()?);
    // From here on, an interruption is for this process.
    drop(signals::defer());
    status
}

#[cfg(unix)]
fn wait(child: &mut process::Child) -> io::Result<ExitStatus> {
    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithOrigin;

    let mut signals = SignalsInfo::<WithOrigin>::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?;
    loop {
        // Only this thread reaps the child, so its id is not someone else's when a signal is sent to it.
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        for origin in signals.wait() {
            // The terminal has sent these to the program too.
            let is_typed = matches!(origin.signal, SIGINT | SIGQUIT) && origin.process.is_none();
            if origin.signal != SIGCHLD
                && !is_typed
                && let Some(signal) = Signal::from_named_raw(origin.signal)
            {
                let _ = kill_process(Pid::from_child(child), signal);
            }
        }
    }
}

#[cfg(not(unix))]
fn wait(child: &mut process::Child) -> io::Result<ExitStatus> {
    // The console sends Ctrl-C to the program too.
    signal_hook::flag::register(signal_hook::consts::SIGINT, Default::default())?;
    child.wait()
}

/// With the exit status that a shell gives.
pub fn report_not_started(command: &Command, error: &io::Error) -> ExitCode {
    terminal::error(&Failure::at(Path::new(command.get_program()), error));
    ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
}

/// Ends this process as the program ended.
pub fn end_as(status: ExitStatus) -> ! {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        use rustix::process::{Resource, Rlimit, setrlimit};
        // A core of this process would overwrite the program's.
        let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        process::exit(128 + signal);
    }
    process::exit(status.code().unwrap_or(1))
}
