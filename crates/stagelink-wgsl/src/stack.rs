//! Runs naga, which recurses over its input and may panic, so that neither ends the process.

use stagelink::ErrorKind;

use crate::error::{Error, Result};

/// What one level of the syntax tree, and one declaration in a chain of them, may take in a debug build.
const PER_LEVEL: usize = 96 << 10;
const PER_DECLARATION: usize = 4 << 10;

pub(crate) fn size_for(tree_depth: usize, declarations: usize) -> usize {
    (8 << 20) + tree_depth * PER_LEVEL + declarations * PER_DECLARATION
}

pub(crate) fn run<T: Send>(size: usize, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    // WebAssembly has no threads. There a fault is a trap, after which the caller starts a new instance.
    if cfg!(target_family = "wasm") {
        return work();
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(size).spawn_scoped(scope, work);
        thread.map_err(|cause| Error::new(ErrorKind::Limit, cause))?.join().unwrap_or_else(|panic| {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(Error::new(ErrorKind::Internal, format_args!("internal error: {}", cause.unwrap_or("in WGSL"))))
        })
    })
}
