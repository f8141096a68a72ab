//! The text form of the IR, as `docs/text-ir.md` describes it. Users store it, so what parses must always parse.

mod print;
mod spelling;

/// Opens every text, followed by the version.
const MAGIC: &str = "stagelink-ir";
const VERSION: u32 = 1;
