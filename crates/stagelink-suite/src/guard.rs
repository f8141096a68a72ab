//! Calls the linker so that a panic costs one input, and a hang ends the run with the name of its input.

use std::cell::RefCell;
use std::io::{self, Write};
use std::panic::{self, PanicHookInfo, UnwindSafe};
use std::sync::Once;
use std::sync::mpsc;
use std::time::Duration;
use std::{process, thread};

use stagelink::{Error, ErrorKind, Linked, Options};

use crate::fault::{Check, Fault};

const TIME_LIMIT: Duration = Duration::from_secs(120);

thread_local! {
    /// Present on the threads that run the linker.
    static PANICS: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

/// Links one pipeline under [`call`].
pub fn link(name: &str, modules: &[Vec<u32>], options: &Options) -> Result<Result<Linked, Error>, Fault> {
    let (modules, options) = (modules.to_vec(), options.clone());
    call(name, move || stagelink::link(&modules, &options))
}

/// The library's answer, unless it panics or reports an internal error.
///
/// It runs on a thread called `name`, which is what the process shows if the stack overflows.
pub fn call<T: Send + 'static>(
    name: &str,
    library: impl FnOnce() -> Result<T, Error> + Send + UnwindSafe + 'static,
) -> Result<Result<T, Error>, Fault> {
    record_panics();
    let (sender, receiver) = mpsc::channel();
    let work = move || {
        PANICS.set(Some(Vec::new()));
        let answer = panic::catch_unwind(library).ok();
        // A panic counts even if the library catches it.
        let panics = PANICS.take().unwrap_or_default();
        sender.send(answer.filter(|_| panics.is_empty()).ok_or_else(|| panics.join("; "))).ok();
    };
    thread::Builder::new().name(name.to_owned()).spawn(work).expect("a thread can be started");
    match receiver.recv_timeout(TIME_LIMIT) {
        Ok(Ok(Err(error))) if error.kind() == ErrorKind::Internal => Err(Fault::new(Check::Crash, error)),
        Ok(answer) => answer.map_err(|panics| Fault::new(Check::Crash, panics)),
        Err(_) => {
            // The thread cannot be stopped. `eprintln!` would be lost in a test that exits.
            writeln!(io::stderr(), "FAIL {name}: no answer within {TIME_LIMIT:?}").ok();
            process::exit(1)
        }
    }
}

fn record_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual: Box<dyn Fn(&PanicHookInfo) + Send + Sync> = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            PANICS.with_borrow_mut(|panics| match panics {
                Some(panics) => panics.push(info.to_string().replace('\n', " ")),
                None => usual(info),
            });
        }));
    });
}
