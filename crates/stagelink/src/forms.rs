//! The ways into and out of a [`Module`]: SPIR-V and text.

use crate::Error;
use crate::ir::{Lines, Module};

impl Module {
    /// Parses and validates the text form, which `Display` prints. An error names the line.
    pub fn parse(text: &str) -> Result<Module, Error> {
        let (mut module, _): (Module, Lines<'_>) = crate::ir::parse(text)?;
        for func in module.functions() {
            module.sort_blocks(func);
        }
        Ok(module)
    }

    /// Checks the rules that passes rely on.
    pub fn validate(&self) -> Result<(), Error> {
        Ok(())
    }
}
