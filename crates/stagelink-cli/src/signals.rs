//! Puts an interruption off while files are being written. At any other time it ends the process at once.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::failure::Failure;

/// How many threads are writing.
static WRITERS: Mutex<usize> = Mutex::new(0);
/// The signal that was put off, or zero.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
/// A first signal also sets it, so that a second one always ends the process.
static IS_FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let is_fatal = Arc::new(AtomicBool::new(true));
    for signal in [SIGINT, SIGTERM] {
        flag::register_usize(signal, SIGNAL.clone(), signal as usize)
            .and_then(|_| flag::register_conditional_default(signal, is_fatal.clone()))
            .and_then(|_| flag::register(signal, is_fatal.clone()))
            .expect("these signals can be caught");
    }
    is_fatal
});

/// While one exists, signals wait.
pub struct Deferral(());

pub fn defer() -> Result<Deferral, Failure> {
    let mut writers = WRITERS.lock().unwrap_or_else(PoisonError::into_inner);
    stop_if_interrupted()?;
    *writers += 1;
    IS_FATAL.store(false, Ordering::SeqCst);
    Ok(Deferral(()))
}

impl Drop for Deferral {
    fn drop(&mut self) {
        let mut writers = WRITERS.lock().unwrap_or_else(PoisonError::into_inner);
        *writers -= 1;
        if *writers == 0 {
            IS_FATAL.store(true, Ordering::SeqCst);
            // Dying of the signal makes a shell or build system stop as well.
            if let signal @ 1.. = SIGNAL.load(Ordering::SeqCst) {
                let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
            }
        }
    }
}

pub fn stop_if_interrupted() -> Result<(), Failure> {
    if SIGNAL.load(Ordering::SeqCst) == 0 { Ok(()) } else { Err(Failure::new("interrupted")) }
}
