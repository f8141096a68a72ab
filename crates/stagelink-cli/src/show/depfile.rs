//! The Make rule that tells a build system which files a run read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::failure::Failure;
use crate::options::ReportOptions;
use crate::output::{Inputs, write_file};
use crate::pipeline::ModulePaths;

#[derive(Default)]
pub struct Depfile {
    /// In the order of the stages, since Ninja compares the first with the first output of its rule.
    outputs: Vec<PathBuf>,
    inputs: BTreeSet<PathBuf>,
}

impl Depfile {
    pub fn depend_on(&mut self, input: &Path) {
        self.inputs.insert(input.to_owned());
    }

    pub fn add(&mut self, module: ModulePaths) {
        self.inputs.extend(module.includes);
        self.inputs.insert(module.input);
        self.outputs.push(module.output);
    }

    pub fn write(mut self, path: &Path, options: &ReportOptions) -> Result<(), Failure> {
        if options.depfile_outputs {
            self.inputs.extend(self.outputs.iter().cloned());
        }
        let mut seen: BTreeSet<&Path> = BTreeSet::new();
        let targets = match options.depfile_target.as_deref() {
            Some(target) => vec![target],
            None => self.outputs.iter().map(PathBuf::as_path).filter(|&output| seen.insert(output)).collect(),
        };
        let mut rule = Vec::new();
        for (index, target) in targets.iter().enumerate() {
            // It would make a pattern rule.
            if target.as_os_str().as_encoded_bytes().contains(&b'%') {
                return Err(Failure::at(target, "the target of a depfile cannot have '%' in it; see --depfile-target"));
            }
            if index > 0 {
                rule.push(b' ');
            }
            escape(target, &mut rule)?;
        }
        rule.push(b':');
        for input in &self.inputs {
            rule.extend(b" \\\n  ");
            escape(input, &mut rule)?;
        }
        rule.push(b'\n');
        // Without a rule of its own, an input that has been deleted would stop Make.
        for input in &self.inputs {
            escape(input, &mut rule)?;
            rule.extend(b":\n");
        }
        write_file(path, &rule, &Inputs::new(self.inputs))
    }
}

/// Fails for a name that Make and Ninja have no common spelling for.
pub fn check(path: &Path) -> Result<(), Failure> {
    let name = path.to_string_lossy();
    let is_special = |c: char| c.is_control() || "=;|*".contains(c) || (c == '\\' && !cfg!(windows));
    // Make reads `a(b)` as a member of an archive.
    match name.chars().find(|&c| is_special(c)).or(name.chars().next_back().filter(|&last| last == ')')) {
        Some(c) => Err(Failure::at(path, format_args!("a depfile cannot hold a name with {c:?} in it"))),
        None => Ok(()),
    }
}

/// Escapes as GCC does, which Make, Ninja and CMake all read.
fn escape(path: &Path, rule: &mut Vec<u8>) -> Result<(), Failure> {
    check(path)?;
    for &byte in path.as_os_str().as_encoded_bytes() {
        match byte {
            b'\\' => rule.push(b'/'),
            b':' if !cfg!(windows) => rule.extend(b"\\:"),
            b' ' | b'#' => rule.extend([b'\\', byte]),
            b'$' => rule.extend(b"$$"),
            _ => rule.push(byte),
        }
    }
    Ok(())
}
