//! Compiles, assembles, disassembles and validates with glslang and SPIRV-Tools.

use std::fs;

use stagelink_verify::spirv::{Module, UNCHECKED_RULES};
use tempfile::TempDir;

use crate::tools::{command, run};

/// The words of a little-endian SPIR-V file.
pub fn to_words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks::<4>().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// A module as a little-endian file.
pub fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().copied().flat_map(u32::to_le_bytes).collect()
}

/// The opcode and operands of each instruction of a well-formed module.
pub fn instructions(words: &[u32]) -> impl Iterator<Item = (u32, &[u32])> {
    let mut rest = &words[5..];
    std::iter::from_fn(move || {
        let instruction = rest.split_off(..(*rest.first()? >> 16) as usize)?;
        Some((instruction[0] & 0xffff, &instruction[1..]))
    })
}

/// Compiles GLSL for Vulkan 1.2, without optimization. `stage` is a file extension such as `vert`.
#[track_caller]
pub fn compile(stage: &str, glsl: &str) -> Vec<u32> {
    compile_with(stage, glsl, &["-V", "--target-env", "vulkan1.2"])
}

/// Compiles GLSL with these arguments of glslang, such as `["-G"]` for OpenGL.
#[track_caller]
pub fn compile_with(stage: &str, glsl: &str, arguments: &[&str]) -> Vec<u32> {
    let folder = TempDir::new().expect("a temporary folder");
    let source = format!("main.{stage}");
    fs::write(folder.path().join(&source), glsl).expect("the temporary folder is writable");
    let mut glslang = command("glslangValidator");
    glslang.current_dir(&folder).args(arguments).args([&source, "-o", "main.spv"]);
    if let Err(message) = run(&mut glslang, &[]) {
        panic!("glslang refuses the shader: {message}\n{glsl}");
    }
    to_words(&fs::read(folder.path().join("main.spv")).expect("glslang wrote the module"))
}

/// Assembles SPIR-V text for Vulkan 1.2. The result need not be valid.
#[track_caller]
pub fn assemble(text: &str) -> Vec<u32> {
    assemble_for("vulkan1.2", text)
}

/// Assembles SPIR-V text for an environment such as `vulkan1.0` or `spv1.6`.
#[track_caller]
pub fn assemble_for(environment: &str, text: &str) -> Vec<u32> {
    match run(command("spirv-as").args(["--target-env", environment, "-", "-o", "-"]), text.as_bytes()) {
        Ok(bytes) => to_words(&bytes),
        Err(message) => panic!("spirv-as refuses the text: {message}"),
    }
}

/// One module with the entry points of all `modules`, which must have the same version.
#[track_caller]
pub fn join(modules: &[Vec<u32>]) -> Vec<u32> {
    let folder = TempDir::new().expect("a temporary folder");
    let mut linker = command("spirv-link");
    linker.current_dir(&folder).args(["-o", "-"]);
    for (index, module) in modules.iter().enumerate() {
        fs::write(folder.path().join(index.to_string()), to_bytes(module)).expect("the temporary folder is writable");
        linker.arg(index.to_string());
    }
    to_words(&run(&mut linker, &[]).unwrap_or_else(|message| panic!("spirv-link refuses: {message}")))
}

/// The module as text, one instruction a line, with ids named after their debug names and types.
#[track_caller]
pub fn disassemble(words: &[u32]) -> String {
    disassemble_with(words, &[])
}

/// The module as text, with these arguments of spirv-dis.
#[track_caller]
pub fn disassemble_with(words: &[u32], arguments: &[&str]) -> String {
    match run(command("spirv-dis").args(["--no-header", "--no-indent", "-"]).args(arguments), &to_bytes(words)) {
        Ok(text) => String::from_utf8_lossy(&text).into_owned(),
        Err(message) => panic!("spirv-dis refuses the module: {message}"),
    }
}

const ENVIRONMENT: [&str; 3] = ["--target-env", "vulkan1.3", "--scalar-block-layout"];

/// As [`validate_with`], under Vulkan 1.3 with scalar block layout.
pub fn validate(words: &[u32]) -> Result<(), String> {
    validate_with(words, &ENVIRONMENT)
}

/// What spirv-val objects to with these arguments, or else a rule of SPIR-V that it misses.
pub fn validate_with(words: &[u32], arguments: &[&str]) -> Result<(), String> {
    run(command("spirv-val").args(arguments).arg("-"), &to_bytes(words))?;
    unchecked_breach(words).map_or(Ok(()), |how| Err(how.to_owned()))
}

/// Whether [`validate`] accepts each of `modules`, in one process.
pub fn validate_all(modules: &[Vec<u32>]) -> bool {
    let folder = TempDir::new().expect("a temporary folder");
    for (index, words) in modules.iter().enumerate() {
        fs::write(folder.path().join(format!("{index}.spv")), to_bytes(words))
            .expect("the temporary folder is writable");
    }
    run(command("spirv-val").args(ENVIRONMENT).arg(folder.path()), &[]).is_ok()
        && modules.iter().all(|words| unchecked_breach(words).is_none())
}

fn unchecked_breach(words: &[u32]) -> Option<&'static str> {
    let module = Module::parse(words).ok()?;
    UNCHECKED_RULES.iter().find(|(breaks, _)| breaks(&module)).map(|rule| rule.1)
}

/// Panics, showing the module, unless [`validate`] accepts it.
#[track_caller]
pub fn assert_valid(words: &[u32]) {
    if let Err(message) = validate(words) {
        panic!("spirv-val refuses the module: {message}\n{}", disassemble(words));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_survives_the_way_through_text() {
        let words = compile("frag", "#version 450\nlayout(location = 0) out vec4 c; void main() { c = vec4(1); }");
        let text = disassemble(&words);
        assert!(text.contains("OpStore %c"), "{text}");
        assert_valid(&assemble(&text));
        let unplaced = assemble(&text.replace("OpDecorate %c Location 0", ""));
        assert!(validate(&unplaced).unwrap_err().contains("location"));
    }
}
