//! Writing to the terminal, where a name from a shader or manifest must stay text.

use std::borrow::Cow;
use std::io::{self, ErrorKind, Write};

use crate::failure::Failure;

/// Whether a terminal would act on the character: a control, a line separator or a change of writing direction.
pub fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line, with active characters spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return Cow::Borrowed(text);
    }
    text.chars().map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Writes to standard output. A reader that has left, such as `head`, is no error.
pub fn print(bytes: &[u8]) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::new(error).within("standard output")),
        _ => Ok(()),
    }
}

/// Writes lines to standard error, where standard output is another program's.
pub fn print_aside(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn error(failure: &Failure) {
    complain("error", &failure.message, &failure.details);
}

/// Writes an error or a warning to standard error, with `details` indented below it.
pub fn complain(level: &str, message: &str, details: &str) {
    let mut text = format!("{level}: {}\n", printable(message));
    for line in details.lines() {
        text += &format!("  {}\n", printable(&line.replace('\t', " ")));
    }
    // There is nowhere left to tell of a failure to write here.
    let _ = io::stderr().write_all(text.as_bytes());
}
