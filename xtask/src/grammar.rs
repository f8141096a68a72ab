//! Generates the library's SPIR-V tables from the Khronos JSON grammar.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use serde::Deserialize;

use crate::shell;

/// The enumerations that the library names in its code, and whether its users may.
const NAMED_ENUMS: [(&str, &str); 6] = [
    ("BuiltIn", "pub"),
    ("Capability", "pub"),
    ("Decoration", "pub"),
    ("ExecutionMode", "pub"),
    ("ExecutionModel", "pub(crate)"),
    ("StorageClass", "pub"),
];

/// Instructions that glslang writes and the pinned headers lack, or have with fewer operands.
const NEWER_INSTRUCTIONS: [(&str, u16, &str); 4] = [
    ("OpBitcastExtractEXT", 4195, "IdResultType IdResult IdRef IdRef"),
    ("OpImageGatherQCOM", 4545, "IdResultType IdResult IdRef IdRef IdRef IdRef ImageOperands?"),
    ("OpHitObjectRecordFromQueryEXT", 5304, "IdRef IdRef IdRef IdRef IdRef?"),
    ("OpCooperativeMatrixGetCoordinateEXT", 5363, "IdResultType IdResult IdRef IdRef"),
];

/// The same for enumerants: the enumeration, the name, the value and the operands.
const NEWER_ENUMERANTS: [(&str, &str, u32, &str); 21] = [
    ("Capability", "Float6EXT", 4228, ""),
    ("Capability", "Float4EXT", 4229, ""),
    ("Capability", "Float8UnsignedE8M0EXT", 4230, ""),
    ("Capability", "MXInt8EXT", 4231, ""),
    ("Capability", "BitcastExtractEXT", 4232, ""),
    ("Capability", "MultipleWaitQueuesQCOM", 4539, ""),
    ("Capability", "ImageGatherLinearQCOM", 4543, ""),
    ("Capability", "ImageGatherExtendedModesQCOM", 4544, ""),
    ("Capability", "CooperativeMatrixConversionsEXT", 5429, ""),
    ("Capability", "CooperativeMatrixGetCoordinateEXT", 5438, ""),
    ("Capability", "CooperativeMatrixDecodeVectorNV", 5447, ""),
    ("Capability", "RayTracingOpacityMicromapExecutionModeKHR", 6032, ""),
    ("Decoration", "CooperativeMatrixTransposeEXT", 5440, ""),
    ("ExecutionMode", "OpacityMicromapIdKHR", 6031, "IdRef"),
    ("FPEncoding", "Float6E2M3EXT", 4223, ""),
    ("FPEncoding", "Float6E3M2EXT", 4224, ""),
    ("FPEncoding", "Float4E2M1EXT", 4225, ""),
    ("FPEncoding", "Float8UnsignedE8M0EXT", 4226, ""),
    ("FPEncoding", "MXInt8EXT", 4227, ""),
    ("LoopControl", "MultipleWaitQueuesQCOM", 0x1000_0000, "LiteralInteger"),
    ("TensorAddressingOperands", "DecodeVectorFunc", 4, "IdRef"),
];

#[derive(clap::Args)]
pub struct Args {
    /// The folder of spirv.core.grammar.json, from SPIRV-Headers
    folder: PathBuf,
    /// Only check that the committed tables are what this grammar gives
    #[arg(long)]
    check: bool,
}

#[derive(Deserialize)]
struct Grammar {
    instructions: Vec<Instruction>,
    #[serde(default)]
    operand_kinds: Vec<OperandKind>,
}

#[derive(Deserialize)]
struct Instruction {
    opname: String,
    opcode: u16,
    #[serde(default)]
    operands: Vec<Operand>,
}

#[derive(Deserialize)]
struct Operand {
    kind: String,
    quantifier: Option<char>,
}

#[derive(Deserialize)]
struct OperandKind {
    kind: String,
    category: String,
    #[serde(default)]
    enumerants: Vec<Enumerant>,
}

#[derive(Deserialize)]
struct Enumerant {
    enumerant: String,
    value: serde_json::Value,
    #[serde(default)]
    parameters: Vec<Operand>,
}

impl Enumerant {
    fn number(&self) -> u64 {
        let mask = |text: &str| u64::from_str_radix(text.trim_start_matches("0x"), 16).ok();
        self.value.as_u64().or_else(|| mask(self.value.as_str()?)).expect("an enumerant has a number")
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let tables = generate(&args.folder)?;
    let path = shell::project_root().join("crates/stagelink/src/grammar/tables.rs");
    let committed = std::fs::read_to_string(&path)?;
    if args.check {
        anyhow::ensure!(committed == tables, "{} is out of date", path.display());
        return Ok(());
    }
    let lost = lost_names(&committed, &tables);
    anyhow::ensure!(
        lost.is_empty(),
        "programs and stored text need names that this grammar lacks: {}",
        lost.join(", ")
    );
    Ok(std::fs::write(path, tables)?)
}

/// The names of instructions and enumerants that only the old tables have. Khronos renames what it promotes.
fn lost_names<'a>(old: &'a str, new: &'a str) -> Vec<&'a str> {
    let name = |row: &'a str| row.trim_start().trim_start_matches("Enumerant::new(\"").split([' ', '"']).next();
    let names = |tables: &'a str| -> BTreeSet<&'a str> {
        tables.lines().filter(|line| line.starts_with("    ")).filter_map(name).collect()
    };
    names(old).difference(&names(new)).copied().collect()
}

fn load(folder: &Path, name: &str) -> anyhow::Result<Grammar> {
    let path = folder.join(format!("{name}.grammar.json"));
    let text = std::fs::read_to_string(&path).with_context(|| path.display().to_string())?;
    Ok(serde_json::from_str(&text)?)
}

fn add_newer(core: &mut Grammar) {
    let operand = |text: &str| Operand {
        kind: text.trim_end_matches('?').to_owned(),
        quantifier: text.ends_with('?').then_some('?'),
    };
    for (name, opcode, operands) in NEWER_INSTRUCTIONS {
        let operands = operands.split_whitespace().map(operand).collect();
        core.instructions.retain(|known| known.opcode != opcode);
        let at = core.instructions.partition_point(|known| known.opcode < opcode);
        core.instructions.insert(at, Instruction { opname: name.to_owned(), opcode, operands });
    }
    for (enumeration, name, value, operands) in NEWER_ENUMERANTS {
        let Some(kind) = core.operand_kinds.iter_mut().find(|kind| kind.kind == enumeration) else { continue };
        let parameters = operands.split_whitespace().map(operand).collect();
        kind.enumerants.retain(|known| known.number() != u64::from(value));
        kind.enumerants.push(Enumerant { enumerant: name.to_owned(), value: value.into(), parameters });
    }
}

fn generate(folder: &Path) -> anyhow::Result<String> {
    let mut core = load(folder, "spirv.core")?;
    add_newer(&mut core);
    let glsl = load(folder, "extinst.glsl.std.450")?;
    let debug = load(folder, "extinst.nonsemantic.shader.debuginfo.100")?;
    let enums: Vec<&OperandKind> = core.operand_kinds.iter().filter(|kind| kind.category.ends_with("Enum")).collect();

    let mut out = String::from(
        "// @generated by `cargo xtask grammar` from the Khronos Group's SPIR-V grammar (SPIRV-Headers, MIT licence).\n\
         //! The instructions and enumerations of SPIR-V.\n\n\
         use super::Operand::{Enum, Id, Text, Word, Words};\n\
         use super::{Enumerant, Enumeration, Op, OpInfo, Operands, Set};\n\n\
         instructions! {\n",
    );
    for (grammar, set) in [(&core, "Core"), (&glsl, "Glsl"), (&debug, "Debug")] {
        for instruction in &grammar.instructions {
            let has = |kind: &str| set != "Core" || instruction.operands.iter().any(|operand| operand.kind == kind);
            let name = instruction.opname.strip_prefix("Op").unwrap_or(&instruction.opname);
            let operands = operand_list(&instruction.operands, &enums, set != "Core");
            let (typed, result) = (has("IdResultType"), has("IdResult"));
            writeln!(out, "    {name} {set} {} {typed} {result} {operands};", instruction.opcode)?;
        }
    }
    writeln!(out, "}}\n\npub(crate) static ENUMERATIONS: [Enumeration; {}] = [", enums.len())?;
    for kind in &enums {
        let has_operands = kind.enumerants.iter().any(|case| !case.parameters.is_empty());
        writeln!(out, "    Enumeration::new({:?}, {}, {has_operands}, &[", kind.kind, kind.category == "BitEnum")?;
        let mut cases: Vec<&Enumerant> = kind.enumerants.iter().collect();
        cases.sort_by_key(|case| case.number());
        for case in cases {
            let operands = operand_list(&case.parameters, &enums, false);
            writeln!(out, "        Enumerant::new({:?}, {}, {operands}),", case.enumerant, case.number())?;
        }
        writeln!(out, "    ]),")?;
    }
    writeln!(out, "];")?;
    writeln!(out, "\n/// For each instruction of OpenCL.DebugInfo.100, a bit for each operand that is a literal.")?;
    let masks = load(folder, "extinst.opencl.debuginfo.100")?.instructions.into_iter().map(literal_mask);
    writeln!(out, "pub(super) const OPENCL_DEBUG_LITERALS: &[u16] = &[{}];", masks.collect::<Vec<_>>().join(", "))?;
    for (name, visibility) in NAMED_ENUMS {
        let index = enums.iter().position(|kind| kind.kind == name).context(name)?;
        writeln!(out, "\nenumeration! {{ {visibility} {name} {index};")?;
        for case in &enums[index].enumerants {
            writeln!(out, "    {} {},", case.enumerant, case.number())?;
        }
        writeln!(out, "}}")?;
    }
    Ok(out)
}

/// An operand that repeats sets all higher bits too.
fn literal_mask(instruction: Instruction) -> String {
    let literals = instruction.operands.iter().enumerate().filter(|(_, operand)| !operand.kind.contains("IdRef"));
    let bits =
        literals.map(|(index, operand)| if operand.quantifier == Some('*') { u16::MAX << index } else { 1 << index });
    format!("{:#x}", bits.sum::<u16>())
}

/// The `Operands` expression for a list of the grammar. Extended sets pass even their enumerations as ids.
fn operand_list(operands: &[Operand], enums: &[&OperandKind], only_ids: bool) -> String {
    let mut kinds = Vec::new();
    let (mut required, mut repeated): (usize, usize) = (0, 0);
    for operand in operands.iter().filter(|operand| !operand.kind.starts_with("IdResult")) {
        let enumeration = enums.iter().position(|kind| kind.kind == operand.kind);
        let parts = match (operand.kind.as_str(), enumeration) {
            _ if only_ids => "Id".into(),
            (_, Some(index)) => format!("Enum({index})"),
            ("PairIdRefIdRef", _) => "Id Id".into(),
            ("PairIdRefLiteralInteger", _) => "Id Word".into(),
            ("PairLiteralIntegerIdRef", _) => "Word Id".into(),
            ("LiteralString", _) => "Text".into(),
            ("LiteralContextDependentNumber", _) => "Words".into(),
            (kind, _) if kind.starts_with("Id") => "Id".into(),
            _ => "Word".into(),
        };
        let before = kinds.len();
        kinds.extend(parts.split(' ').map(String::from));
        match operand.quantifier {
            None => required = kinds.len(),
            Some('*') => repeated = kinds.len() - before,
            Some(_) => {}
        }
    }
    format!("Operands::new(&[{}], {required}, {repeated})", kinds.join(", "))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_renamed_instruction_or_enumerant_counts_as_lost() {
        let old = include_str!("../../crates/stagelink/src/grammar/tables.rs");
        let new = old.replace("    FmaKHR ", "    Fused ").replace("PerVertexKHR", "PerVertex");
        assert_eq!(super::lost_names(old, &new), ["FmaKHR", "PerVertexKHR"]);
        assert!(super::lost_names(old, old).is_empty());
    }

    #[test]
    fn the_committed_tables_are_what_the_grammar_gives() {
        let folder = std::env::var_os("SPIRV_GRAMMAR").expect("SPIRV_GRAMMAR is not set; run `cargo xtask test`");
        let generated = super::generate(folder.as_ref()).unwrap();
        let committed = include_str!("../../crates/stagelink/src/grammar/tables.rs");
        let opcodes = |tables: &str| -> std::collections::BTreeSet<String> {
            let rows = tables.lines().filter_map(|line| line.split_once(" Core "));
            rows.map(|row| row.1.split(' ').next().unwrap().to_owned()).collect()
        };
        // A distribution's grammar may be older than the pinned one. Then the tables hold all that it has, and more.
        let (installed, known) = (opcodes(&generated), opcodes(committed));
        let is_older = installed.len() < known.len() && installed.is_subset(&known);
        assert!(generated == committed || is_older, "run `cargo xtask grammar $SPIRV_GRAMMAR`");
    }
}
