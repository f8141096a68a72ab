//! Every instruction of the grammar keeps its operands, although no valid module could hold them all.

use stagelink_testkit::instructions;

use crate::grammar::{ENUMERATIONS, Operand, OperandError, Set, Source, text_words};
use crate::ir::{DEBUG_SET, GLSL_SET, Op};
use crate::spirv::read::decode;
use crate::spirv::{MAGIC, write};

const OTHER_IMPORT: u32 = 1;
const IMPORT: u32 = 2;
const VOID: u32 = 3;
const SIGNATURE: u32 = 4;
const UINT: u32 = 5;
const MAIN: u32 = 6;
const LABEL: u32 = 7;
const VALUE: u32 = 8;
const RESULT: u32 = 9;
const USER: u32 = 10;

/// Makes up every operand, the optional ones too. `None` stands for an id.
#[derive(Default)]
struct Inventor(Vec<Option<u32>>);

impl Source for Inventor {
    fn is_done(&self) -> bool {
        self.0.len() > 24
    }

    fn take(&mut self, kind: Operand) -> Result<u32, OperandError> {
        let word = match kind {
            Operand::Id => None,
            Operand::Text => Some(u32::from(b'a')),
            Operand::Word | Operand::Words => Some(100 + self.0.len() as u32),
            // A case with operands of its own, where there is one.
            Operand::Enum(index) => {
                let cases = ENUMERATIONS[index as usize].cases;
                Some(cases.iter().max_by_key(|case| case.operands.kinds.len()).map_or(0, |case| case.value))
            }
        };
        self.0.push(word);
        Ok(word.unwrap_or(0))
    }
}

fn encode(op: Op, operands: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let operands: Vec<u32> = operands.into_iter().collect();
    [vec![(operands.len() as u32 + 1) << 16 | u32::from(op.info().opcode)], operands].concat()
}

/// A module with one instruction of `op`, the opcode that it has in the binary, and its operands.
fn module_with(op: Op) -> (Vec<u32>, Op, Vec<Option<u32>>) {
    let (info, mut inventor) = (op.info(), Inventor::default());
    info.operands.walk(&mut inventor).unwrap();
    let mut head: Vec<u32> =
        [(info.has_type, UINT), (info.has_result, RESULT)].iter().filter(|it| it.0).map(|it| it.1).collect();
    let mut pattern = vec![None; head.len()];
    if info.set != Set::Core {
        head.extend([IMPORT, info.opcode.into()]);
        pattern.extend([None, Some(info.opcode.into())]);
    }
    pattern.extend(&inventor.0);
    let outer = if info.set == Set::Core { op } else { Op::ExtInst };
    let instruction = encode(
        outer,
        head.into_iter().chain(inventor.0.iter().map(|word| word.unwrap_or(if op.is_type() { UINT } else { VALUE }))),
    );
    let set = if info.set == Set::Debug { format!("{DEBUG_SET}100") } else { GLSL_SET.into() };
    let is_global = !op.may_be_code();
    let words = [
        vec![MAGIC, 0x1_0600, 0, USER + 1, 0],
        encode(Op::Capability, [1]),
        encode(Op::ExtInstImport, [OTHER_IMPORT].into_iter().chain(text_words("NonSemantic.Test"))),
        encode(Op::ExtInstImport, [IMPORT].into_iter().chain(text_words(&set))),
        encode(Op::MemoryModel, [0, 1]),
        encode(Op::EntryPoint, [0, MAIN, 0]),
        encode(Op::TypeVoid, [VOID]),
        encode(Op::TypeFunction, [SIGNATURE, VOID]),
        encode(Op::TypeInt, [UINT, 32, 0]),
        encode(Op::Constant, [UINT, VALUE, 7]),
        if is_global { instruction.clone() } else { Vec::new() },
        encode(Op::Function, [VOID, MAIN, 0, SIGNATURE]),
        encode(Op::Label, [LABEL]),
        if is_global { encode(Op::ExtInst, [VOID, USER, OTHER_IMPORT, 1, RESULT]) } else { instruction },
        if op.is_terminator() { Vec::new() } else { encode(Op::Return, []) },
        encode(Op::FunctionEnd, []),
    ];
    (words.concat(), outer, pattern)
}

#[test]
fn every_opcode_of_the_grammar_survives() {
    let mut unsupported = Vec::new();
    for op in (0..Op::COUNT).map(Op::from_index).filter(|op| op.info().set != Set::Intrinsic) {
        // The frame of a module, and what names labels, sets or opcodes, is tested on valid modules.
        let is_special = matches!(op, Op::Phi | Op::Branch | Op::BranchConditional | Op::Switch)
            || matches!(op, Op::ExtInst | Op::SpecConstantOp | Op::TypeForwardPointer);
        if op.is_implicit() || op.is_header() || is_special {
            continue;
        }
        let (words, outer, pattern) = module_with(op);
        let module = match decode(&words) {
            Ok(module) => module,
            Err(error) => {
                assert_eq!(error.kind(), crate::ErrorKind::Unsupported, "{op:?}: {error}");
                unsupported.push(op);
                continue;
            }
        };
        let text = module.to_string();
        let parsed = crate::ir::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}")).0;
        for written in [write(&module).unwrap(), write(&parsed).unwrap()] {
            let fits = |operands: &[u32]| {
                operands.len() == pattern.len()
                    && operands.iter().zip(&pattern).all(|(&word, it)| it.is_none_or(|it| it == word))
            };
            let opcode = u32::from(outer.info().opcode);
            assert!(instructions(&written).any(|found| found.0 == opcode && fits(found.1)), "{op:?}\n{text}");
        }
    }
    insta::assert_snapshot!(format!("{unsupported:?}"), @"[TypeStructContinuedINTEL, ConstantCompositeContinuedINTEL, SpecConstantCompositeContinuedINTEL]");
}
