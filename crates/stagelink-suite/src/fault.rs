//! How a pipeline fails a check, or how far it was shown to be right.

use std::fmt;

/// What a pipeline can fail, in the order in which it is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    /// The unlinked pipeline is not valid, which is a fault of the case or its compiler.
    Input,
    /// The linker panics or reports an internal error.
    Crash,
    /// The linker refuses valid modules, or its message is not one line.
    Refusal,
    /// spirv-val refuses a result.
    Validity,
    /// The interfaces do not match, or the application can see a change.
    Promises,
    /// The report's sizes are not those of the modules.
    Report,
    /// The stages in reverse order give other bytes.
    Determinism,
    /// Linking the result again fails or makes a boundary larger.
    Relink,
    /// A bound or pattern of the case is missed.
    Expectations,
    /// The verifier finds a difference.
    Picture,
}

/// A failed check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// Which one.
    pub check: Check,
    /// What it found.
    pub detail: String,
}

impl Fault {
    pub(crate) fn new(check: Check, detail: impl ToString) -> Fault {
        Fault { check, detail: detail.to_string() }
    }

    /// Whether `other` seems to have the same cause: it fails the same check with the same words.
    pub fn resembles(&self, other: &Fault) -> bool {
        let words = |fault: &Fault| -> Vec<String> {
            let plain = fault.detail.split(' ').filter(|word| word.chars().all(char::is_alphabetic));
            plain.take(6).map(str::to_owned).collect()
        };
        self.check == other.check && (self.check == Check::Picture || words(self) == words(other))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.check, self.detail)
    }
}

/// How far a pipeline that failed no check was shown to be right.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// It gives the same results.
    Same,
    /// It computes the same formulas, and fast math has magnified this rounding error, as it may.
    Magnified(String),
    /// Its results say nothing, for this reason.
    Inconclusive(String),
}
