//! Finds and runs the programs that `cargo xtask test` installs.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, thread};

/// The folder for downloads: `$STAGELINK_CACHE`, or `stagelink` in the user's cache folder.
pub fn cache_folder() -> PathBuf {
    let variable = |name: &str| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("STAGELINK_CACHE").unwrap_or_else(|| {
        let home = env::home_dir().unwrap_or_default();
        variable("XDG_CACHE_HOME").unwrap_or(home.join(".cache")).join("stagelink")
    })
}

/// A command for the program `name`: the one installed under [`cache_folder`], or else the one on `PATH`.
pub fn command(name: &str) -> Command {
    let installed = cache_folder().join("tools/bin").join(name);
    if installed.is_file() { Command::new(installed) } else { Command::new(name) }
}

/// Runs `command` with `input` on its standard input. Gives its standard output, or all that it said if it fails.
pub fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, String> {
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = started.unwrap_or_else(|error| {
        panic!("cannot start {}: {error}; `cargo xtask test` installs it", command.get_program().display())
    });
    let mut pipe = child.stdin.take().expect("the input is piped");
    let output = thread::scope(|scope| {
        // A program that stops reading says why through its exit status.
        scope.spawn(move || pipe.write_all(input));
        child.wait_with_output().expect("the program was started")
    });
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).trim().to_owned();
    Err(if said.is_empty() { output.status.to_string() } else { said })
}
