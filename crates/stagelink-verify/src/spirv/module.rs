//! A module as a list of instructions, with its types, names and decorations indexed.

use std::collections::HashMap;

use super::{decoration, op};
use crate::outcome::Stop;
use crate::scalar::{Kind, Scalar};

const MAGIC: u32 = 0x0723_0203;
const FIRST_EXTENSION_OPCODE: u32 = 4096;
/// SPIR-V's own limits.
const MAX_BOUND: u32 = 1 << 22;
const MAX_TYPE_DEPTH: u32 = 255;

/// One instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: u32,
    pub args: Vec<u32>,
}

static NOTHING: Inst = Inst { op: 0, args: Vec::new() };

impl Inst {
    pub fn new(op: u32, args: impl Into<Vec<u32>>) -> Inst {
        Inst { op, args: args.into() }
    }

    /// An operand, or 0, which is no id, if the instruction is too short.
    pub fn arg(&self, index: usize) -> u32 {
        self.args.get(index).copied().unwrap_or(0)
    }

    pub fn args_from(&self, index: usize) -> &[u32] {
        self.args.get(index..).unwrap_or_default()
    }

    /// The string that starts at operand `index`, and the operands after it.
    pub fn string(&self, index: usize) -> (Vec<u8>, &[u32]) {
        let bytes = self.args_from(index).iter().flat_map(|word| word.to_le_bytes());
        let text: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
        let rest = self.args_from(index + text.len() / 4 + 1);
        (text, rest)
    }

    pub fn is_type(&self) -> bool {
        matches!(
            self.op,
            op::TYPE_VOID
                ..=op::TYPE_FUNCTION
                    | op::TYPE_COOPERATIVE_MATRIX
                    | op::TYPE_RAY_QUERY
                    | op::TYPE_ACCELERATION_STRUCTURE
        )
    }

    pub fn is_array(&self) -> bool {
        matches!(self.op, op::TYPE_ARRAY | op::TYPE_RUNTIME_ARRAY)
    }

    pub fn is_chain(&self) -> bool {
        matches!(self.op, op::ACCESS_CHAIN | op::IN_BOUNDS_ACCESS_CHAIN | op::PTR_ACCESS_CHAIN)
    }

    /// The types that this type is made of. A pointer is made of none.
    pub fn parts(&self) -> &[u32] {
        match self.op {
            op::TYPE_STRUCT => self.args_from(1),
            op::TYPE_VECTOR | op::TYPE_MATRIX | op::TYPE_ARRAY | op::TYPE_RUNTIME_ARRAY => {
                self.args.get(1..2).unwrap_or(&[0])
            }
            _ => &[],
        }
    }
}

/// What a name or decoration is attached to: an id, or a member of the struct with that id.
pub type Target = (u32, Option<u32>);

/// A parsed module. Its types are known to be free of cycles, except through pointers.
#[derive(Debug)]
pub struct Module {
    pub version: u32,
    pub bound: u32,
    pub insts: Vec<Inst>,
    definitions: HashMap<u32, usize>,
    decorations: HashMap<Target, Vec<(u32, u32)>>,
    names: HashMap<Target, String>,
}

impl Module {
    pub fn parse(words: &[u32]) -> Result<Module, Stop> {
        let words = match words {
            [MAGIC, _, _, _, _, ..] => words.to_vec(),
            [first, _, _, _, _, ..] if first.swap_bytes() == MAGIC => {
                words.iter().map(|word| word.swap_bytes()).collect()
            }
            _ => return Err(Stop::input("not a SPIR-V module")),
        };
        let mut insts = Vec::new();
        let mut rest = &words[5..];
        while let Some(&first) = rest.first() {
            let Some(([_, args @ ..], tail)) = rest.split_at_checked(first as usize >> 16) else {
                return Err(Stop::input(format!("the instruction at word {} is cut short", words.len() - rest.len())));
            };
            insts.push(Inst::new(first & 0xffff, args));
            rest = tail;
        }
        Module::new(words[1], words[3], insts)
    }

    pub fn new(version: u32, bound: u32, insts: Vec<Inst>) -> Result<Module, Stop> {
        if bound > MAX_BOUND {
            return Err(Stop::input(format!("the id bound {bound} is past SPIR-V's limit")));
        }
        let mut module = Module {
            version,
            bound,
            insts: Vec::with_capacity(insts.len()),
            definitions: HashMap::new(),
            decorations: HashMap::new(),
            names: HashMap::new(),
        };
        let mut depths = HashMap::new();
        for inst in insts {
            module.annotate(&inst);
            if inst.is_type() || inst.op == op::TYPE_FORWARD_POINTER {
                let deepest = inst.parts().iter().try_fold(0, |most, part| Some(most.max(*depths.get(part)?)));
                let may_be_cyclic = depths.contains_key(&inst.arg(0)) && !inst.parts().is_empty();
                match deepest {
                    Some(depth @ ..MAX_TYPE_DEPTH) if !may_be_cyclic => depths.insert(inst.arg(0), depth + 1),
                    _ => return Err(Stop::input(format!("type %{} is malformed", inst.arg(0)))),
                };
            }
            if inst.op >= FIRST_EXTENSION_OPCODE && !depths.is_empty() {
                // It may be a type that is newer than the verifier. Its capability will then be refused.
                depths.entry(inst.arg(0)).or_insert(0);
            }
            if let Some(id) = module.result(&inst)
                && (id == 0 || id >= bound || module.definitions.insert(id, module.insts.len()).is_some())
            {
                return Err(Stop::input(format!("id %{id} is out of range or defined twice")));
            }
            module.insts.push(inst);
        }
        Ok(module)
    }

    fn annotate(&mut self, inst: &Inst) {
        let member = matches!(inst.op, op::MEMBER_NAME | op::MEMBER_DECORATE);
        let target = (inst.arg(0), member.then(|| inst.arg(1)));
        let at = 1 + usize::from(member);
        let receivers: Vec<Target> = match inst.op {
            op::NAME | op::MEMBER_NAME => {
                self.names.insert(target, String::from_utf8_lossy(&inst.string(at).0).to_lowercase());
                return;
            }
            op::DECORATE | op::MEMBER_DECORATE => {
                return self.decorations.entry(target).or_default().push((inst.arg(at), inst.arg(at + 1)));
            }
            op::GROUP_DECORATE => inst.args_from(1).iter().map(|&id: &u32| (id, None)).collect(),
            op::GROUP_MEMBER_DECORATE => {
                inst.args_from(1).chunks_exact(2).map(|pair: &[u32]| (pair[0], Some(pair[1]))).collect()
            }
            _ => return,
        };
        let mut group = self.decorations.get(&target).cloned().unwrap_or_default();
        group.sort_unstable();
        group.dedup();
        for receiver in receivers {
            self.decorations.entry(receiver).or_default().extend(&group);
        }
    }

    /// The id of the type or value that `inst` defines. Only an instruction with a result starts with a type.
    pub fn result(&self, inst: &Inst) -> Option<u32> {
        if inst.is_type() || inst.op == op::EXT_INST_IMPORT {
            Some(inst.arg(0))
        } else {
            self.def(inst.arg(0)).is_type().then(|| inst.arg(1))
        }
    }

    pub fn words(&self) -> Vec<u32> {
        let mut words = vec![MAGIC, self.version, 0, self.bound, 0];
        for inst in &self.insts {
            words.push((inst.args.len() as u32 + 1) << 16 | inst.op);
            words.extend(&inst.args);
        }
        words
    }

    pub fn position(&self, id: u32) -> Option<usize> {
        self.definitions.get(&id).copied()
    }

    /// The instruction that defines `id`, or an `OpNop`.
    pub fn def(&self, id: u32) -> &Inst {
        self.position(id).map_or(&NOTHING, |index| &self.insts[index])
    }

    pub fn all(&self, op: u32) -> impl Iterator<Item = &Inst> {
        self.insts.iter().filter(move |inst| inst.op == op)
    }

    pub fn capabilities(&self) -> impl Iterator<Item = u32> {
        self.all(op::CAPABILITY).map(|inst| inst.arg(0))
    }

    /// The first operand of a decoration, or 0 if it has none.
    pub fn decoration_of(&self, target: Target, wanted: u32) -> Option<u32> {
        self.decorations.get(&target)?.iter().find_map(|&(kind, value)| (kind == wanted).then_some(value))
    }

    pub fn decoration(&self, id: u32, wanted: u32) -> Option<u32> {
        self.decoration_of((id, None), wanted)
    }

    pub fn has(&self, id: u32, wanted: u32) -> bool {
        self.decoration(id, wanted).is_some()
    }

    /// The debug name in lower case, or nothing.
    pub fn name(&self, target: Target) -> &str {
        self.names.get(&target).map_or("", String::as_str)
    }

    pub fn type_of(&self, value: u32) -> u32 {
        self.def(value).arg(0)
    }

    /// The type that the value `pointer` points to.
    pub fn pointee(&self, pointer: u32) -> u32 {
        self.def(self.type_of(pointer)).arg(2)
    }

    /// The type without its outer arrays.
    pub fn innermost(&self, mut ty: u32) -> u32 {
        while self.def(ty).is_array() {
            ty = self.def(ty).arg(1);
        }
        ty
    }

    pub fn scalar(&self, ty: u32) -> Option<Scalar> {
        let inst = self.def(ty);
        let kind = match (inst.op, inst.args_from(1)) {
            (op::TYPE_FLOAT, [16 | 32 | 64]) => Kind::Float,
            (op::TYPE_INT, [8 | 16 | 32 | 64, 0]) => Kind::Unsigned,
            (op::TYPE_INT, [8 | 16 | 32 | 64, _]) => Kind::Signed,
            _ => return None,
        };
        Some(Scalar::new(kind, inst.arg(1) as usize / 8))
    }

    /// The component type and count of a scalar or vector.
    pub fn vector(&self, ty: u32) -> Option<(Scalar, u32)> {
        match self.def(ty) {
            Inst { op: op::TYPE_VECTOR, args } => match args[..] {
                [_, component, count @ 2..=4] => Some((self.scalar(component)?, count)),
                _ => None,
            },
            _ => Some((self.scalar(ty)?, 1)),
        }
    }

    /// The set and binding of a resource.
    pub fn slot(&self, variable: u32) -> (u32, u32) {
        let number = |wanted: u32| self.decoration(variable, wanted).unwrap_or(0);
        (number(decoration::DESCRIPTOR_SET), number(decoration::BINDING))
    }
}

/// The operands that spell `text`.
pub fn string_words(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(bytes.len() / 4 * 4 + 4, 0);
    (0..bytes.len()).step_by(4).map(|offset| Scalar::U32.read(&bytes, offset) as u32).collect()
}
