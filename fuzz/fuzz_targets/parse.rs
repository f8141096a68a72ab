//! Parses any text as IR. What parses must print as text that parses too.

#![no_main]

use stagelink::ErrorKind;
use stagelink::ir::Module;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match Module::parse(text) {
        Ok(module) => drop(Module::parse(&module.to_string()).expect("printed text parses")),
        Err(error) => assert_ne!(error.kind(), ErrorKind::Internal, "{error}"),
    }
});
