//! Running a compiler that is on PATH.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

use crate::failure::{At, Failure};

pub struct Tool {
    pub program: &'static str,
    pub apt_package: &'static str,
    pub brew_package: &'static str,
}

impl Tool {
    pub fn start(&self, args: &[OsString]) -> io::Result<Output> {
        Command::new(self.program).args(args).stdin(Stdio::null()).output()
    }

    /// What the tool printed, if it rejected `source`.
    pub fn complaints(&self, result: io::Result<Output>, source: &Path) -> Result<Option<String>, Failure> {
        let Tool { program, apt_package, brew_package } = self;
        match result {
            Ok(output) if output.status.success() => Ok(None),
            Ok(output) => Ok(Some(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())),
            Err(error) if error.kind() == ErrorKind::NotFound => Err(Failure::at(
                source,
                format_args!(
                    "compiling it needs {program}, which is not on PATH; install the Vulkan SDK, \
                     or run `apt install {apt_package}` or `brew install {brew_package}`"
                ),
            )),
            Err(error) => Err(Failure::at(source, format_args!("cannot run {program}: {error}"))),
        }
    }
}

pub fn scratch_folder() -> Result<TempDir, Failure> {
    TempDir::with_prefix("stagelink-").at(&std::env::temp_dir())
}
