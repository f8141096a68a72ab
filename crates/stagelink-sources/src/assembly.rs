//! Assembling SPIR-V text with spirv-as.

use std::fs;
use std::path::Path;

use crate::failure::{At, Failure};
use crate::file::{read_text, read_words};
use crate::options::{SourceOptions, TargetEnv};
use crate::tool::{Tool, scratch_folder};

const SPIRV_AS: Tool = Tool { program: "spirv-as", apt_package: "spirv-tools", brew_package: "spirv-tools" };
const SPIRV_VAL: Tool = Tool { program: "spirv-val", ..SPIRV_AS };

const NEWEST_MINOR_VERSION: u8 = 6;

pub fn assemble(path: &Path, options: &SourceOptions) -> Result<Vec<u32>, Failure> {
    let text = read_text(path)?;
    let scratch = scratch_folder()?;
    let (source, module) = (scratch.path().join("in.spvasm"), scratch.path().join("out.spv"));
    // spirv-as takes no byte-order mark, so it gets a clean copy.
    fs::write(&source, &text).at(&source)?;
    let mut args = vec![source.into(), "-o".into(), module.clone().into()];
    let stated_version =
        || text.lines().take(8).find_map(|line| line.trim_start().strip_prefix("; Version: 1.")?.trim().parse().ok());
    let minor = options.target_env.map(TargetEnv::spirv_minor_version).or_else(stated_version);
    args.extend(["--target-env".into(), format!("spv1.{}", minor.unwrap_or(NEWEST_MINOR_VERSION)).into()]);
    if let Some(said) = SPIRV_AS.complaints(SPIRV_AS.start(&args), path)? {
        // It prints `error: LINE: COLUMN: cause`, without the file.
        let said = said.trim().trim_start_matches("error: ");
        return Err(match said.splitn(3, ": ").collect::<Vec<&str>>()[..] {
            [line, column, cause] if line.parse::<u32>().is_ok() => {
                Failure::new(format_args!("{}:{line}:{column}: {cause}", path.display()))
            }
            _ => Failure::at(path, said),
        });
    }
    let words = read_words(&module)?;
    if minor.is_some() { Ok(words) } else { with_oldest_version(words, &module, path) }
}

/// Text that states no version may be a dump of any, and the rules differ: each is tried in the file `scratch`.
fn with_oldest_version(mut words: Vec<u32>, scratch: &Path, path: &Path) -> Result<Vec<u32>, Failure> {
    let mut complaint = String::new();
    for minor in 0..=NEWEST_MINOR_VERSION {
        words[1] = u32::from_be_bytes([0, 1, minor, 0]);
        fs::write(scratch, bytemuck::cast_slice(&words)).at(scratch)?;
        let args =
            ["--target-env".into(), format!("spv1.{minor}").into(), "--skip-block-layout".into(), scratch.into()];
        match SPIRV_VAL.complaints(SPIRV_VAL.start(&args), path)? {
            Some(said) => complaint = said,
            None => return Ok(words),
        }
    }
    let cause =
        "it states no SPIR-V version and is valid in none; start it with `; Version: 1.N`, or give --target-env";
    Err(Failure::at(path, cause).with_details(&complaint))
}
