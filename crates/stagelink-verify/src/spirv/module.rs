//! A module as a list of instructions, with its types, names and decorations indexed.

use rustc_hash::FxHashMap;

use super::{BuiltIn, Capability, Decoration, Op, StorageClass};
use crate::outcome::Stop;
use crate::scalar::{Kind, Scalar};

const MAGIC: u32 = 0x0723_0203;
/// SPIR-V's own limits.
const MAX_BOUND: u32 = 1 << 22;
const MAX_TYPE_DEPTH: u32 = 255;

/// One instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub args: Vec<u32>,
}

static NOTHING: Inst = Inst { op: Op::Nop, args: Vec::new() };

impl Inst {
    pub fn new(op: Op, args: impl Into<Vec<u32>>) -> Inst {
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
        self.op.is_type() && self.op != Op::TypeForwardPointer
    }

    pub fn is_variable(&self) -> bool {
        matches!(self.op, Op::Variable | Op::UntypedVariableKHR)
    }

    pub fn is_pointer_type(&self) -> bool {
        matches!(self.op, Op::TypePointer | Op::TypeUntypedPointerKHR)
    }

    /// The storage class of a variable or of a pointer type.
    pub fn class(&self) -> Option<StorageClass> {
        match self {
            _ if self.is_variable() => StorageClass::from_u32(self.arg(2)),
            _ if self.is_pointer_type() => StorageClass::from_u32(self.arg(1)),
            _ => None,
        }
    }

    /// The kind of decoration that this instruction applies.
    pub fn decoration(&self) -> Option<Decoration> {
        match self.op {
            Op::Decorate | Op::DecorateId => Decoration::from_u32(self.arg(1)),
            Op::MemberDecorate => Decoration::from_u32(self.arg(2)),
            _ => None,
        }
    }

    pub fn is_atomic(&self) -> bool {
        (Op::AtomicLoad..=Op::AtomicXor).contains(&self.op)
            || matches!(self.op, Op::AtomicFMinEXT | Op::AtomicFMaxEXT | Op::AtomicFAddEXT)
    }

    pub fn is_array(&self) -> bool {
        matches!(self.op, Op::TypeArray | Op::TypeRuntimeArray)
    }

    pub fn is_chain(&self) -> bool {
        matches!(self.op, Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain)
    }

    /// The types that this type is made of. A pointer is made of none.
    pub fn parts(&self) -> &[u32] {
        match self.op {
            Op::TypeStruct => self.args_from(1),
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray => {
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
    definitions: FxHashMap<u32, usize>,
    decorations: FxHashMap<Target, Vec<(u32, u32)>>,
    names: FxHashMap<Target, String>,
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
            let Some(op) = Op::from_u32(first & 0xffff) else {
                return Err(Stop::unsupported(format!("opcode {} is newer than the verifier", first & 0xffff)));
            };
            insts.push(Inst::new(op, args));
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
            definitions: FxHashMap::default(),
            decorations: FxHashMap::default(),
            names: FxHashMap::default(),
        };
        let mut depths = FxHashMap::default();
        for inst in insts {
            module.annotate(&inst);
            if inst.is_type() || inst.op == Op::TypeForwardPointer {
                let deepest = inst.parts().iter().try_fold(0, |most, part| Some(most.max(*depths.get(part)?)));
                let may_be_cyclic = depths.contains_key(&inst.arg(0)) && !inst.parts().is_empty();
                match deepest {
                    Some(depth @ ..MAX_TYPE_DEPTH) if !may_be_cyclic => depths.insert(inst.arg(0), depth + 1),
                    _ => return Err(Stop::input(format!("type %{} is malformed", inst.arg(0)))),
                };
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
        let member = matches!(inst.op, Op::MemberName | Op::MemberDecorate);
        let target = (inst.arg(0), member.then(|| inst.arg(1)));
        let at = 1 + usize::from(member);
        let receivers: Vec<Target> = match inst.op {
            Op::Name | Op::MemberName => {
                self.names.insert(target, String::from_utf8_lossy(&inst.string(at).0).into_owned());
                return;
            }
            Op::Decorate | Op::MemberDecorate => {
                return self.decorations.entry(target).or_default().push((inst.arg(at), inst.arg(at + 1)));
            }
            Op::GroupDecorate => inst.args_from(1).iter().map(|&id: &u32| (id, None)).collect(),
            Op::GroupMemberDecorate => {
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
        if inst.is_type() || inst.op == Op::ExtInstImport {
            Some(inst.arg(0))
        } else if inst.op.is_annotation() || matches!(inst.op, Op::Name | Op::MemberName | Op::TypeForwardPointer) {
            None
        } else {
            self.def(inst.arg(0)).is_type().then(|| inst.arg(1))
        }
    }

    pub fn words(&self) -> Vec<u32> {
        encode(self.version, self.bound, &self.insts)
    }

    pub fn position(&self, id: u32) -> Option<usize> {
        self.definitions.get(&id).copied()
    }

    /// The instruction that defines `id`, or an `OpNop`.
    pub fn def(&self, id: u32) -> &Inst {
        self.position(id).map_or(&NOTHING, |index| &self.insts[index])
    }

    pub fn all(&self, op: Op) -> impl Iterator<Item = &Inst> {
        self.insts.iter().filter(move |inst| inst.op == op)
    }

    pub fn capabilities(&self) -> impl Iterator<Item = Capability> {
        self.all(Op::Capability).filter_map(|inst| Capability::from_u32(inst.arg(0)))
    }

    /// The first operand of a decoration, or 0 if it has none.
    pub fn decoration_of(&self, target: Target, wanted: Decoration) -> Option<u32> {
        self.decorations.get(&target)?.iter().find(|&&(kind, _)| kind == wanted as u32).map(|&(_, value)| value)
    }

    pub fn decoration(&self, id: u32, wanted: Decoration) -> Option<u32> {
        self.decoration_of((id, None), wanted)
    }

    pub fn has(&self, id: u32, wanted: Decoration) -> bool {
        self.decoration(id, wanted).is_some()
    }

    pub fn built_in(&self, target: Target) -> Option<BuiltIn> {
        self.decoration_of(target, Decoration::BuiltIn).and_then(BuiltIn::from_u32)
    }

    /// The debug name, or nothing.
    pub fn name(&self, target: Target) -> &str {
        self.names.get(&target).map_or("", String::as_str)
    }

    pub fn type_of(&self, value: u32) -> u32 {
        self.def(value).arg(0)
    }

    /// The type that the value `pointer` points to.
    pub fn pointee(&self, pointer: u32) -> u32 {
        match self.def(pointer) {
            variable if variable.op == Op::UntypedVariableKHR => variable.arg(3),
            value => self.def(value.arg(0)).arg(2),
        }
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
            (Op::TypeFloat, [16 | 32 | 64]) => Kind::Float,
            (Op::TypeInt, [8 | 16 | 32 | 64, 0]) => Kind::Unsigned,
            (Op::TypeInt, [8 | 16 | 32 | 64, _]) => Kind::Signed,
            _ => return None,
        };
        Some(Scalar::new(kind, inst.arg(1) as usize / 8))
    }

    /// The component type and count of a scalar or vector.
    pub fn vector(&self, ty: u32) -> Option<(Scalar, u32)> {
        match self.def(ty) {
            Inst { op: Op::TypeVector, args } => match args[..] {
                [_, component, count @ 2..=4] => Some((self.scalar(component)?, count)),
                _ => None,
            },
            _ => Some((self.scalar(ty)?, 1)),
        }
    }

    /// The set and binding of a resource.
    pub fn slot(&self, variable: u32) -> (u32, u32) {
        let number = |wanted: Decoration| self.decoration(variable, wanted).unwrap_or(0);
        (number(Decoration::DescriptorSet), number(Decoration::Binding))
    }
}

/// The words of a module.
pub fn encode<'a>(version: u32, bound: u32, insts: impl IntoIterator<Item = &'a Inst>) -> Vec<u32> {
    let mut words = vec![MAGIC, version, 0, bound, 0];
    for inst in insts {
        words.push((inst.args.len() as u32 + 1) << 16 | inst.op as u32);
        words.extend(&inst.args);
    }
    words
}

/// The operands that spell `text`.
pub fn string_words(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(bytes.len() / 4 * 4 + 4, 0);
    (0..bytes.len()).step_by(4).map(|offset| Scalar::U32.read(&bytes, offset) as u32).collect()
}
