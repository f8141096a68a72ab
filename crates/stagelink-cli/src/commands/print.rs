//! `stagelink print`: one module as text, after any passes, or stages in the back end's final form.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{Error as UsageError, ValueHint};
use stagelink::backend::{self, Shader, Target};
use stagelink_sources::{StageArg, read_module, read_stages};

use crate::failure::{At, Failure, contain_panic};
use crate::passes::PassOptions;
use crate::pipeline::blame;
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  stagelink print water.frag.spv
  stagelink print water.frag.spv --pass lower-io optimize > water.frag.sir
  stagelink print --backend scalar water.vert.spv water.frag.spv";

/// Print a module as text IR
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// SPIR-V, text IR (.sir), GLSL (.vert, .frag, ...), assembly (.spvasm) or WGSL (.wgsl); with --backend, each
    /// stage of a pipeline as FILE or FILE:ENTRY
    #[arg(required = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,
    /// Link the stages and print the form that a code generator for such hardware gets
    #[arg(long, value_name = "HARDWARE", conflicts_with = "passes")]
    backend: Option<Hardware>,
    #[command(flatten)]
    passes: PassOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Hardware {
    /// Only a small set of operations, on words, and no pointers
    Minimal,
    /// Every operation, on scalars
    Scalar,
    /// Every operation, on vectors of up to four lanes
    Vec4,
}

pub fn run(args: &Args) -> Result<ExitCode, Failure> {
    contain_panic(|| {
        let text = match (args.backend, &args.files[..]) {
            (Some(hardware), _) => final_forms(args, hardware)?,
            (None, [file]) => {
                let (mut module, _) = read_module(file, &args.passes.source)?;
                args.passes.run(&mut module, file)?;
                module.to_string()
            }
            (None, _) => {
                UsageError::raw(ErrorKind::TooManyValues, "print takes one file, or with --backend several\n").exit()
            }
        };
        terminal::print(text.as_bytes())
    })?;
    Ok(ExitCode::SUCCESS)
}

fn final_forms(args: &Args, hardware: Hardware) -> Result<String, Failure> {
    let mut target = match hardware {
        Hardware::Minimal => Target::minimal(),
        Hardware::Scalar => Target::scalar(),
        Hardware::Vec4 => Target::vec4(),
    };
    target.validate = args.passes.validate_each;
    let stages: Vec<StageArg> = args.files.iter().map(|file| file.clone().into_os_string().into()).collect();
    let mut shaders = Vec::new();
    // The file of each shader, by which an error names it.
    let mut files = Vec::new();
    for file in read_stages(&stages, &args.passes.source)? {
        let mut own = Shader::read(&file.words).at(&file.path)?;
        if let Some(missing) =
            file.entries.iter().find(|entry| !own.iter().any(|it| entry.selects(it.name(), it.stage())))
        {
            return Err(Failure::at(&file.path, format_args!("it has no entry point \"{missing}\"")));
        }
        own.retain(|it| {
            file.entries.is_empty() || file.entries.iter().any(|entry| entry.selects(it.name(), it.stage()))
        });
        own.iter_mut().try_for_each(|shader| backend::preprocess(shader, &target)).at(&file.path)?;
        files.extend(std::iter::repeat_n(file, own.len()));
        shaders.extend(own);
    }
    backend::link(&mut shaders, &target).map_err(|error| blame(&error.into(), &files))?;
    for (shader, file) in shaders.iter_mut().zip(&files) {
        backend::postprocess(shader, &target).at(&file.path)?;
    }
    shaders.sort_by_key(Shader::stage);
    Ok(shaders.iter().map(|shader| shader.module().to_string()).collect::<Vec<String>>().join("\n"))
}
