//! Living in someone else's process, with its threads, its float modes and its standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::thread;

use crate::RELEASE;
use crate::manifest::LAYER_NAME;

/// As much as a main thread has. An application's workers may have a hundredth of that.
const STACK_BYTES: usize = 8 << 20;

/// Writes a line to standard error, which the application may have closed.
pub fn warn(message: impl Display) {
    let line: String = message.to_string().chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
    let _ = writeln!(io::stderr(), "{LAYER_NAME}: {line}");
}

/// Waits for `work` on a thread with a full stack and default float modes. A panic there is an error here.
pub fn on_own_thread<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, String> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("stagelink".into()).stack_size(STACK_BYTES);
        let started = builder.spawn_scoped(scope, || {
            reset_float_modes();
            work()
        });
        let thread = started.map_err(|error| format!("cannot start a thread: {error}"))?;
        thread.join().map_err(|_| "internal error in stagelink".to_owned())
    })
}

/// A thread inherits its float modes. Games flush denormals, and constants would then fold to other values.
fn reset_float_modes() {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    // SAFETY: this is the state that Rust assumes: round to nearest, keep denormals, mask every exception.
    unsafe {
        std::arch::asm!("ldmxcsr [{}]", in(reg) &0x1f80_u32, options(nostack));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("msr fpcr, xzr", options(nostack));
    }
}

/// The release, and the size and date of this library, so that a rebuilt linker does not reuse its old results.
pub fn build_identity() -> String {
    let file = own_file().map(|file| (file.len(), file.modified().ok()));
    format!("{RELEASE} {file:?}")
}

#[cfg(unix)]
fn own_file() -> Option<std::fs::Metadata> {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;

    // SAFETY: `dladdr` fills in a struct of plain pointers. The name lasts while this library is loaded.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(own_file as *const libc::c_void, &mut info) == 0 || info.dli_fname.is_null() {
            return None;
        }
        CStr::from_ptr(info.dli_fname)
    };
    std::fs::metadata(OsStr::from_bytes(name.to_bytes())).ok()
}

#[cfg(not(unix))]
fn own_file() -> Option<std::fs::Metadata> {
    None
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn a_panic_is_an_error() {
        assert_eq!(on_own_thread(|| panic!("a fault")), Err::<(), _>("internal error in stagelink".into()));
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn denormals_survive_an_application_that_flushes_them() {
        let denormal = || black_box(black_box(f32::MIN_POSITIVE) * black_box(0.5)).to_bits();
        // SAFETY: the only float operation before the reset is the one under test.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &0x9fc0_u32) };
        let found = (denormal(), on_own_thread(denormal));
        reset_float_modes();
        assert_eq!(found, (0, Ok(0x40_0000)));
    }
}
