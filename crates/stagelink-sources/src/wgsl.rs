//! Compiling WGSL with naga.

use std::error::Error;
use std::path::Path;

use naga::back::pipeline_constants::process_overrides;
use naga::back::{PipelineConstants, spv};
use naga::front::wgsl::parse_str;
use naga::valid::{Capabilities, ValidationError, ValidationFlags, Validator};
use naga::{Module, SourceLocation, WithSpan};

use crate::failure::{At, Failure};
use crate::file::read_text;
use crate::options::{SourceOptions, TargetEnv};

/// One module with all of the source's entry points.
pub fn compile(path: &Path, options: &SourceOptions) -> Result<Vec<u32>, Failure> {
    let text = read_text(path)?;
    let fault = |place: Option<SourceLocation>, cause: String| match place {
        Some(at) => Failure::new(format_args!("{}:{}:{}: {cause}", path.display(), at.line_number, at.line_position)),
        None => Failure::at(path, cause),
    };
    let module = parse_str(&text).map_err(|error| fault(error.location(&text), error.to_string()))?;
    if module.entry_points.is_empty() {
        return Err(Failure::at(path, "it has no entry point"));
    }
    let invalid = |error: WithSpan<ValidationError>| {
        let innermost = error.spans().last();
        fault(innermost.map(|(span, _)| span.location(&text)), with_causes(error.as_inner()))
    };
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).map_err(invalid)?;
    let (module, info) = process_overrides(&module, &info, None, &overrides(&module, options).at(path)?).at(path)?;

    let mut writer = spv::Options::default();
    // The default has names only in a debug build of naga.
    writer.flags |= spv::WriterFlags::DEBUG;
    writer.lang_version = (1, options.target_env.map_or(0, TargetEnv::spirv_minor_version));
    spv::write_vec(&module, &info, &writer, None).at(path)
}

fn with_causes(error: &dyn Error) -> String {
    let chain: Vec<String> =
        std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string).collect();
    chain.join(": ")
}

/// The values that `-D` gives to the module's `override`s. naga cannot leave them open in SPIR-V.
fn overrides(module: &Module, options: &SourceOptions) -> Result<PipelineConstants, String> {
    let mut values = PipelineConstants::default();
    for define in &options.define {
        let (name, value) = (define.name.as_str(), define.value.as_deref().unwrap_or("1"));
        let mut declared = module.overrides.iter().map(|(_, declared)| declared);
        let Some(declared) = declared.find(|declared| declared.name.as_deref() == Some(name)) else {
            continue;
        };
        let number = (value.parse().map(|truth: bool| f64::from(truth)).or_else(|_| value.parse::<f64>()))
            .map_err(|_| format!("the override {name} needs true, false or a number, not `{value}`"))?;
        values.insert(declared.id.map_or(name.to_owned(), |id| id.to_string()), number);
    }
    Ok(values)
}
