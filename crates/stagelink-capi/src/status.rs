//! Why a call failed.

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};

use stagelink::{Error, ErrorKind};

/// The outcome of a call. Later releases may add causes of failure.
pub type StagelinkStatus = u32;
/// Success.
pub const STAGELINK_OK: StagelinkStatus = 0;
/// A pointer, struct_size, flag or string is not as this header asks.
pub const STAGELINK_INVALID_ARGUMENT: StagelinkStatus = 1;
/// A module is not valid SPIR-V.
pub const STAGELINK_INVALID_MODULE: StagelinkStatus = 2;
/// A module is past a documented limit.
pub const STAGELINK_LIMIT: StagelinkStatus = 3;
/// A module uses something that this release cannot read.
pub const STAGELINK_UNSUPPORTED: StagelinkStatus = 4;
/// The stages do not form a pipeline, or their interfaces do not match.
pub const STAGELINK_MISMATCH: StagelinkStatus = 5;
/// An option does not apply to these modules.
pub const STAGELINK_BAD_OPTION: StagelinkStatus = 6;
/// No way was found to fit into max_slots.
pub const STAGELINK_TOO_MANY_SLOTS: StagelinkStatus = 7;
/// A fault in stagelink.
pub const STAGELINK_INTERNAL: StagelinkStatus = 8;

#[derive(Debug)]
pub(crate) struct Failure {
    pub status: StagelinkStatus,
    pub message: CString,
    pub pipeline: Option<usize>,
    /// Among those of the pipeline.
    pub input: Option<usize>,
}

impl Failure {
    pub fn new(status: StagelinkStatus, message: &str) -> Failure {
        Failure { status, message: c_string(message), pipeline: None, input: None }
    }

    pub fn argument(message: impl AsRef<str>) -> Failure {
        Failure::new(STAGELINK_INVALID_ARGUMENT, message.as_ref())
    }

    pub fn from_library(error: &Error) -> Failure {
        let status = match error.kind() {
            ErrorKind::Invalid => STAGELINK_INVALID_MODULE,
            ErrorKind::Limit => STAGELINK_LIMIT,
            ErrorKind::Unsupported => STAGELINK_UNSUPPORTED,
            ErrorKind::Mismatch => STAGELINK_MISMATCH,
            ErrorKind::Options => STAGELINK_BAD_OPTION,
            ErrorKind::TooManySlots => STAGELINK_TOO_MANY_SLOTS,
            _ => STAGELINK_INTERNAL,
        };
        Failure::new(status, &error.to_string())
    }
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

pub(crate) fn contain_panic<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Failure::new(STAGELINK_INTERNAL, "internal error")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        let failure = contain_panic::<()>(|| panic!("a fault in a pass")).unwrap_err();
        assert_eq!(failure.status, STAGELINK_INTERNAL);
    }
}
