//! What a child process costs.

use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

pub struct Cost {
    /// Processor time, the kernel's included.
    pub ms: f64,
    pub peak_mib: f64,
}

/// Runs a command, which must succeed.
pub fn cost(command: &mut Command) -> anyhow::Result<Cost> {
    let program = command.get_program().display().to_string();
    let child = command.stdout(Stdio::null()).spawn().with_context(|| format!("cannot start {program}"))?.id();
    let mut status = -1;
    // SAFETY: zeros are a valid `rusage`, and `wait4` only writes to it and to `status`.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(child as libc::pid_t, &mut status, 0, &mut usage);
        usage
    };
    ensure!(status == 0, "{program} failed");
    let ms = [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3);
    let bytes = usage.ru_maxrss as f64 * if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    Ok(Cost { ms: ms.iter().sum(), peak_mib: bytes / f64::from(1 << 20) })
}
