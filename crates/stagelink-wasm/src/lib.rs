//! The WebAssembly module that `packages/npm` wraps. Both sides exchange a list of buffers.
//!
//! | When | The first buffer | The others |
//! |---|---|---|
//! | before [`link`] | JSON: `[[[is WGSL, [entry]]], [[name, value]]]`, for the modules and the options | the modules |
//! | after it | JSON: `{"report", "wgsl"}` or `{"error"}` | the linked modules |
//! | after a trap | the message of the panic, if it was one | |

use std::cell::RefCell;

use serde_json::json;
use stagelink::report::json::Document;
use stagelink_sources::{Code, LinkError, Output, link_in_memory};

thread_local! {
    static BUFFERS: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

type Request = (Vec<(bool, Vec<String>)>, Vec<(String, String)>);

/// Drops all buffers.
#[unsafe(no_mangle)]
pub extern "C" fn clear_buffers() {
    BUFFERS.take();
}

/// Adds a buffer for the caller to fill, and returns its address.
#[unsafe(no_mangle)]
pub extern "C" fn add_buffer(length: usize) -> *mut u8 {
    let mut buffer = vec![0; length];
    let address = buffer.as_mut_ptr();
    BUFFERS.with_borrow_mut(|buffers| buffers.push(buffer));
    address
}

/// The address of a buffer, or null if there is no such.
#[unsafe(no_mangle)]
pub extern "C" fn buffer_address(index: usize) -> *const u8 {
    BUFFERS.with_borrow(|buffers| buffers.get(index).map_or(std::ptr::null(), Vec::as_ptr))
}

/// Its length, or 0.
#[unsafe(no_mangle)]
pub extern "C" fn buffer_length(index: usize) -> usize {
    BUFFERS.with_borrow(|buffers| buffers.get(index).map_or(0, Vec::len))
}

/// Replaces the buffers of a request with those of its answer.
#[unsafe(export_name = "link_buffers")]
pub extern "C" fn link() {
    std::panic::set_hook(Box::new(|panic| BUFFERS.set(vec![panic.to_string().into()])));
    let buffers = BUFFERS.take();
    let (described, settings): Request = serde_json::from_slice(&buffers[0]).expect("the wrapper writes the request");
    let mut modules = Vec::new();
    for ((is_wgsl, entries), bytes) in described.iter().zip(&buffers[1..]) {
        let text = || str::from_utf8(bytes).expect("the wrapper encodes the text");
        modules.push((if *is_wgsl { Code::Wgsl(text()) } else { Code::Spirv(bytes) }, entries.as_slice()));
    }
    let (answer, outputs) = match link_in_memory(&modules, &settings) {
        Ok((outputs, report)) => {
            let is_wgsl = matches!(outputs[..], [Output::Wgsl(_), ..]);
            (json!({ "report": Document::new(&report), "wgsl": is_wgsl }), outputs)
        }
        Err(LinkError { kind, message, input, position, .. }) => {
            let error =
                json!({ "kind": format!("{kind:?}"), "message": message, "input": input, "position": position });
            (json!({ "error": error }), Vec::new())
        }
    };
    let outputs = outputs.iter().map(|output| output.bytes().to_vec());
    BUFFERS.set([answer.to_string().into()].into_iter().chain(outputs).collect());
}
