//! The declarations of a module, as one of its entry points sees them.

use std::collections::{BTreeMap, BTreeSet};

use spirv::{Decoration, ExecutionModel, Op, StorageClass};

const STAGES: [(ExecutionModel, &str); 7] = [
    (ExecutionModel::TaskEXT, "task"),
    (ExecutionModel::MeshEXT, "mesh"),
    (ExecutionModel::Vertex, "vert"),
    (ExecutionModel::TessellationControl, "tesc"),
    (ExecutionModel::TessellationEvaluation, "tese"),
    (ExecutionModel::Geometry, "geom"),
    (ExecutionModel::Fragment, "frag"),
];

/// Decorations with their first operand, or zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Marks(BTreeMap<u32, u32>);

impl Marks {
    pub fn get(&self, decoration: Decoration) -> Option<u32> {
        self.0.get(&(decoration as u32)).copied()
    }

    pub fn has(&self, decoration: Decoration) -> bool {
        self.get(decoration).is_some()
    }

    /// Those of `wanted` that are present, with their operands.
    pub fn among(&self, wanted: &[Decoration]) -> Vec<(Decoration, u32)> {
        wanted.iter().filter_map(|&decoration| Some((decoration, self.get(decoration)?))).collect()
    }

    pub fn overridden_by(&self, inner: &Marks) -> Marks {
        Marks(self.0.iter().chain(&inner.0).map(|(&key, &value)| (key, value)).collect())
    }
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub op: Op,
    pub operands: &'a [u32],
}

pub struct Variable {
    pub id: u32,
    pub storage: u32,
    pub pointee: u32,
    pub marks: Marks,
}

#[derive(Clone, Default)]
pub struct Shader<'a> {
    pub version: u32,
    pub name: String,
    pub entry: u32,
    order: usize,
    listed: &'a [u32],
    /// Everything before the first function.
    pub globals: Vec<Instruction<'a>>,
    functions: BTreeMap<u32, Vec<Instruction<'a>>>,
    types: BTreeMap<u32, Instruction<'a>>,
    constants: BTreeMap<u32, u32>,
    marks: BTreeMap<(u32, Option<u32>), Marks>,
}

/// The text that starts at `words`, and the words after it.
pub fn split_string(words: &[u32]) -> (String, &[u32]) {
    let bytes: Vec<u8> = crate::to_bytes(words).into_iter().take_while(|&byte| byte != 0).collect();
    (String::from_utf8_lossy(&bytes).into_owned(), &words[bytes.len() / 4 + 1..])
}

impl<'a> Shader<'a> {
    /// The graphics entry points of `modules`, in the order in which they run.
    pub fn pipeline(modules: &'a [Vec<u32>]) -> Vec<Shader<'a>> {
        let mut stages = Vec::new();
        for module in modules.iter().map(|words| Shader::read(words)) {
            for point in module.all(Op::EntryPoint) {
                if let Some(order) = STAGES.iter().position(|stage| stage.0 as u32 == point[0]) {
                    let (name, listed) = split_string(&point[2..]);
                    stages.push(Shader { name, entry: point[1], order, listed, ..module.clone() });
                }
            }
        }
        stages.sort_by_key(|shader| shader.order);
        stages
    }

    fn read(words: &'a [u32]) -> Shader<'a> {
        let mut module = Shader { version: words[1], ..Shader::default() };
        let mut function = None;
        for (opcode, operands) in crate::instructions(words) {
            let Some(op) = Op::from_u32(opcode) else { continue };
            if op == Op::Function {
                function = Some(operands[1]);
            }
            match function {
                Some(id) => module.functions.entry(id).or_default().push(Instruction { op, operands }),
                None => module.declare(op, operands),
            }
        }
        module
    }

    fn declare(&mut self, op: Op, operands: &'a [u32]) {
        self.globals.push(Instruction { op, operands });
        match op {
            Op::Constant | Op::SpecConstant => drop(self.constants.insert(operands[1], operands[2])),
            Op::Decorate => self.mark((operands[0], None), &operands[1..]),
            Op::MemberDecorate => self.mark((operands[0], Some(operands[1])), &operands[2..]),
            _ if (Op::TypeVoid as u32..=Op::TypePointer as u32).contains(&(op as u32)) => {
                self.types.insert(operands[0], Instruction { op, operands: &operands[1..] });
            }
            _ => {}
        }
    }

    fn mark(&mut self, target: (u32, Option<u32>), decoration: &[u32]) {
        self.marks.entry(target).or_default().0.insert(decoration[0], decoration.get(1).copied().unwrap_or(0));
    }

    /// The file extension of the stage.
    pub fn stage(&self) -> &'static str {
        STAGES[self.order].1
    }

    /// The operands of each global instruction of one kind.
    pub fn all(&self, op: Op) -> impl Iterator<Item = &'a [u32]> {
        self.globals.iter().filter(move |global| global.op == op).map(|global| global.operands)
    }

    /// A type's opcode and the operands after its id.
    pub fn ty(&self, id: u32) -> (Op, &'a [u32]) {
        self.types.get(&id).map_or((Op::Nop, &[]), |ty| (ty.op, ty.operands))
    }

    /// The value, or the default value, of an integer constant.
    pub fn constant(&self, id: u32) -> Option<u32> {
        self.constants.get(&id).copied()
    }

    pub fn marks(&self, id: u32, member: Option<u32>) -> Marks {
        self.marks.get(&(id, member)).cloned().unwrap_or_default()
    }

    pub fn variables(&self) -> impl Iterator<Item = Variable> {
        self.all(Op::Variable).map(|operands| Variable {
            id: operands[1],
            storage: operands[2],
            pointee: self.ty(operands[0]).1[1],
            marks: self.marks(operands[1], None),
        })
    }

    /// The inputs or outputs that the entry point lists.
    pub fn interface(&self, storage: StorageClass) -> impl Iterator<Item = Variable> {
        self.variables().filter(move |it| it.storage == storage as u32 && self.listed.contains(&it.id))
    }

    /// The instructions of the entry point and of all that it calls.
    pub fn code(&self) -> Vec<Instruction<'a>> {
        let mut code = Vec::new();
        let mut seen = BTreeSet::new();
        let mut pending = vec![self.entry];
        while let Some(function) = pending.pop() {
            if seen.insert(function) {
                let body = &self.functions[&function];
                pending.extend(body.iter().filter(|it| it.op == Op::FunctionCall).map(|call| call.operands[2]));
                code.extend(body);
            }
        }
        code
    }
}
