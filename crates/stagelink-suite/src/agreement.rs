//! Measures the interpreter against a device.

use std::collections::BTreeMap;
use std::fmt;

use stagelink_verify::Verifier;

/// How far the two agree on some pipelines. It displays as a summary.
#[derive(Default)]
pub struct Agreement {
    /// The values that were compared, and those of them that differ.
    pub values: usize,
    /// See `values`.
    pub mismatches: usize,
    /// The pipelines in which all values agree.
    pub agreed: usize,
    /// The others, each with its first mismatch.
    pub disagreed: Vec<String>,
    /// How many pipelines gave nothing to compare, by reason.
    left_out: BTreeMap<String, usize>,
}

impl Agreement {
    /// Runs one more pipeline on the verifier's device and in its interpreter.
    pub fn add(&mut self, verifier: &Verifier, name: &str, modules: &[Vec<u32>], scenes: u32) {
        match verifier.cross_check(modules, scenes) {
            Ok(found) if found.values > 0 => {
                (self.values, self.mismatches) = (self.values + found.values, self.mismatches + found.mismatches.len());
                match found.mismatches.first() {
                    Some(first) => {
                        self.disagreed.push(format!("{name}: {} of {}; {first}", found.mismatches.len(), found.values))
                    }
                    None => self.agreed += 1,
                }
            }
            other => {
                *self.left_out.entry(other.err().unwrap_or("no triangle is on the screen".to_owned())).or_default() += 1
            }
        }
    }
}

impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.disagreed.iter().try_for_each(|line| writeln!(f, "FAIL {line}"))?;
        self.left_out.iter().try_for_each(|(reason, count)| writeln!(f, "left out, {count}: {reason}"))?;
        let Agreement { values, mismatches, agreed, disagreed, .. } = self;
        write!(f, "{agreed} pipelines agree and {} do not; {mismatches} of {values} values differ", disagreed.len())
    }
}
