//! Identifiers that are valid and hide nothing.

use naga::keywords::wgsl::{BUILTIN_IDENTIFIERS, RESERVED};
use rustc_hash::{FxHashMap, FxHashSet};

const LONGEST: usize = 128;

/// Whether it is a predeclared alias such as `vec3f` or `mat4x4h`.
pub(crate) fn is_type_alias(name: &str) -> bool {
    let stem = name.strip_suffix(['f', 'h', 'i', 'u']);
    stem.is_some_and(|stem| (stem.starts_with("vec") || stem.starts_with("mat")) && BUILTIN_IDENTIFIERS.contains(&stem))
}

pub(crate) fn is_predeclared(name: &str) -> bool {
    BUILTIN_IDENTIFIERS.contains(&name) || is_type_alias(name)
}

/// The names of one scope.
#[derive(Default)]
pub(super) struct Names {
    taken: FxHashSet<String>,
    /// The last number that each stem was given.
    counts: FxHashMap<String, u32>,
}

impl Names {
    pub fn reserve(&mut self, name: &str) {
        self.taken.insert(name.to_owned());
    }

    /// A name as near to `wish` as can be.
    pub fn like(&mut self, wish: &str) -> String {
        let letters =
            wish.chars().take(LONGEST).map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' });
        let mut name: String = letters.collect();
        if name.len() <= usize::from(name.starts_with('_'))
            || name.starts_with("__")
            || name.as_bytes()[0].is_ascii_digit()
        {
            name.insert(0, 'x');
        }
        if !RESERVED.contains(&&*name) && !is_predeclared(&name) && self.taken.insert(name.clone()) {
            return name;
        }
        self.numbered(&(name + "_"))
    }

    /// `stem` and a number.
    pub fn numbered(&mut self, stem: &str) -> String {
        let count = self.counts.entry(stem.to_owned()).or_default();
        loop {
            *count += 1;
            let name = format!("{stem}{count}");
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }
}
