//! Telling the result: messages, totals, the JSON document, the page and the depfile.

mod depfile;
pub mod document;
mod outcome;
mod reporter;
pub mod table;
mod totals;

pub use document::to_json;
pub use outcome::Outcome;
pub use reporter::Reporter;
pub use totals::Totals;
