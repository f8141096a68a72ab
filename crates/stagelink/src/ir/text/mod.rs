//! The text form of the IR, as `docs/text-ir.md` describes it. Users store it, so what parses must always parse.

mod parse;
mod print;
mod spelling;
#[cfg(test)]
mod tests;

pub(crate) use parse::parse;

/// Opens every text, followed by the version.
const MAGIC: &str = "stagelink-ir";
const VERSION: u32 = 1;

/// The operation of a line of text.
#[cfg(test)]
pub(crate) fn op_of_line(line: &str) -> Option<super::Op> {
    let line = line.split_once(" = ").filter(|_| line.starts_with('%')).map_or(line, |parts| parts.1);
    parse::op_named(line.split_whitespace().next()?)
}
