//! Assembling SPIR-V text with spirv-as.

use std::fs;
use std::path::Path;

use crate::failure::{At, Failure};
use crate::file::{read_text, read_words};
use crate::options::{SourceOptions, TargetEnv};
use crate::tool::{Tool, scratch_folder};

const SPIRV_AS: Tool = Tool { program: "spirv-as", apt_package: "spirv-tools", brew_package: "spirv-tools" };

pub fn assemble(path: &Path, options: &SourceOptions) -> Result<Vec<u32>, Failure> {
    let text = read_text(path)?;
    let scratch = scratch_folder()?;
    let (source, module) = (scratch.path().join("in.spvasm"), scratch.path().join("out.spv"));
    // spirv-as takes no byte-order mark, so it gets a clean copy.
    fs::write(&source, &text).at(&source)?;
    let mut args = vec![source.into(), "-o".into(), module.clone().into()];
    let stated_version =
        || text.lines().take(8).find_map(|line| line.strip_prefix("; Version: 1.")?.trim().parse().ok());
    let minor = options.target_env.map(TargetEnv::spirv_minor_version).or_else(stated_version).unwrap_or(0);
    args.extend(["--target-env".into(), format!("spv1.{minor}").into()]);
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
    read_words(&module)
}
