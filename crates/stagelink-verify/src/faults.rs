//! Small wrong edits of a pipeline, of the kind that a faulty linker would make. They measure the verifier.
//!
//! This module serves the project's own tests and may change in any release.

use crate::Stage;
use crate::random::Random;
use crate::scalar::Scalar;
use crate::spirv::{Decoration, Inst, Module, Op, Program, StorageClass};

/// A kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// Two inputs of one type trade locations.
    SwappedLocations,
    /// One store to a varying is lost.
    DroppedStore,
    /// A fragment input gains or loses `Flat` or `NoPerspective`.
    WrongQualifier,
    /// One store to a varying is 0.1% too large.
    SlightError,
    /// A constant operand of some arithmetic is off in its last bit.
    LastBit,
    /// An input or the result of some arithmetic becomes `RelaxedPrecision`.
    LostPrecision,
    /// A lane is taken from its neighbour.
    WrongLane,
    /// A branch or a selection always goes one way.
    LostGuard,
    /// A comparison gives the other answer for equal operands.
    WrongEdge,
}

/// Comparisons that differ only for equal operands.
const EDGES: [[Op; 2]; 6] = [
    [Op::FOrdLessThan, Op::FOrdLessThanEqual],
    [Op::FOrdGreaterThan, Op::FOrdGreaterThanEqual],
    [Op::SLessThan, Op::SLessThanEqual],
    [Op::SGreaterThan, Op::SGreaterThanEqual],
    [Op::ULessThan, Op::ULessThanEqual],
    [Op::UGreaterThan, Op::UGreaterThanEqual],
];

/// A fault's place: which of the modules, and how it changes.
type Site<'a> = (usize, Box<dyn Fn() -> Vec<u32> + 'a>);

impl Fault {
    /// Every kind.
    pub const ALL: [Fault; 9] = {
        use Fault::*;
        [
            SwappedLocations,
            DroppedStore,
            WrongQualifier,
            SlightError,
            LastBit,
            LostPrecision,
            WrongLane,
            LostGuard,
            WrongEdge,
        ]
    };

    /// `modules` with this fault at a place that `seed` chooses, if there is any place for it.
    pub fn plant(self, modules: &[Vec<u32>], seed: u64) -> Option<Vec<Vec<u32>>> {
        let mut stages = Vec::new();
        for (index, words) in modules.iter().enumerate() {
            stages.extend(Program::all_of(words, &[]).ok()?.into_iter().map(|program| (index, program)));
        }
        stages.sort_by_key(|(_, program)| program.stage);
        let sites: Vec<Site<'_>> = if self <= Fault::SlightError {
            stages.windows(2).flat_map(|pair| self.sites(&pair[0], &pair[1])).collect()
        } else {
            stages.iter().flat_map(|(index, program)| self.sites_in_code(*index, &program.module)).collect()
        };
        let (index, edit) = sites.get(Random::new(seed, self as u64).below(sites.len().max(1)))?;
        let mut faulty = modules.to_vec();
        faulty[*index] = edit();
        Some(faulty)
    }

    fn sites<'a>(self, (from, producer): &'a (usize, Program), (to, consumer): &'a (usize, Program)) -> Vec<Site<'a>> {
        let module = &consumer.module;
        let inputs = consumer.used_varyings(StorageClass::Input).unwrap_or_default();
        let mut variables = consumer.used(StorageClass::Input);
        variables.retain(|&variable: &u32| module.has(variable, Decoration::Location));
        let mut sites: Vec<Site<'a>> = Vec::new();
        match self {
            Fault::SwappedLocations => {
                let kind = |id: u32| {
                    (
                        module.type_of(id),
                        module.decoration(id, Decoration::Component),
                        module.has(id, Decoration::Patch),
                    )
                };
                for (position, &a) in variables.iter().enumerate() {
                    for &b in variables[..position].iter().filter(|&&b| kind(a) == kind(b)) {
                        sites.push((*to, Box::new(move || swap(module, a, b))));
                    }
                }
            }
            Fault::WrongQualifier if consumer.stage == Stage::Fragment => {
                let floats =
                    |variable: &u32| inputs.iter().all(|each| each.variable != *variable || each.scalar == Scalar::F32);
                for variable in variables.into_iter().filter(floats) {
                    for qualifier in [Decoration::Flat, Decoration::NoPerspective] {
                        sites.push((*to, Box::new(move || toggle(module, variable, qualifier))));
                    }
                }
            }
            Fault::DroppedStore | Fault::SlightError => {
                let module: &Module = &producer.module;
                let mut outputs = producer.varyings(StorageClass::Output).unwrap_or_default();
                outputs.retain(|output| inputs.iter().any(|input| input.location == output.location));
                for (position, store) in module.insts.iter().enumerate().filter(|(_, inst)| inst.op == Op::Store) {
                    let root = producer.place(store.arg(0)).root;
                    let is_float =
                        module.vector(module.type_of(store.arg(1))).is_some_and(|(scalar, _)| scalar == Scalar::F32);
                    match (self, outputs.iter().any(|output| output.variable == root)) {
                        (Fault::DroppedStore, true) => sites.push((*from, Box::new(move || without(module, position)))),
                        (_, true) if is_float => sites.push((*from, Box::new(move || scaled(module, position)))),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
        sites
    }

    fn sites_in_code<'a>(self, index: usize, module: &'a Module) -> impl Iterator<Item = Site<'a>> {
        (0..module.insts.len()).filter_map(move |position| {
            let (declaration, replacement) = self.change(module, position)?;
            let edit = move || {
                edited(module, 1, |insts| {
                    insts[position] = replacement.clone();
                    if let Some(declaration) = declaration.clone() {
                        let is_next = |inst: &Inst| {
                            if declaration.op == Op::Decorate { inst.is_type() } else { inst.op == Op::Function }
                        };
                        insts.insert(insts.iter().position(is_next).expect("it has types and code"), declaration);
                    }
                })
            };
            Some((index, Box::new(edit) as Box<_>))
        })
    }

    /// What an instruction becomes, and a declaration that this needs. That may define the id `module.bound`.
    fn change(self, module: &Module, position: usize) -> Option<(Option<Inst>, Inst)> {
        let mut inst = module.insts[position].clone();
        let is_float = module.vector(inst.arg(0)).is_some_and(|(scalar, _)| scalar == Scalar::F32);
        let is_arithmetic =
            is_float && matches!(inst.op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::VectorTimesScalar | Op::Dot);
        let lanes = |operand: usize| module.vector(module.type_of(inst.arg(operand))).map(|(_, count)| count);
        let declaration = match (self, inst.op) {
            (Fault::LastBit, _) if is_arithmetic => {
                let operand = (2..4).find(|&at| module.def(inst.arg(at)).op == Op::Constant)?;
                let constant = module.def(std::mem::replace(&mut inst.args[operand], module.bound));
                Some(Inst::new(Op::Constant, [constant.arg(0), module.bound, constant.arg(2) ^ 1]))
            }
            (Fault::LostPrecision, op) if !module.has(inst.arg(1), Decoration::RelaxedPrecision) => {
                let is_input = op == Op::Load
                    && is_float
                    && module.def(module.type_of(inst.arg(2))).class() == Some(StorageClass::Input);
                if !is_arithmetic && !is_input {
                    return None;
                }
                Some(Inst::new(Op::Decorate, [inst.arg(1), Decoration::RelaxedPrecision as u32]))
            }
            (Fault::WrongLane, Op::CompositeExtract | Op::VectorShuffle) => {
                let (count, last) = (lanes(2)?, inst.args.len() - 1);
                inst.args[last] = inst.args[last].wrapping_add(1) % count;
                None
            }
            (Fault::LostGuard, Op::BranchConditional | Op::Select) => {
                let operand = if inst.op == Op::Select { 2 } else { 0 };
                let ty = module.type_of(inst.arg(operand));
                let is_selection = inst.op == Op::Select || module.insts[position - 1].op == Op::SelectionMerge;
                if !is_selection || module.def(ty).op != Op::TypeBool {
                    return None;
                }
                inst.args[operand] = module.bound;
                Some(Inst::new([Op::ConstantTrue, Op::ConstantFalse][position % 2], [ty, module.bound]))
            }
            (Fault::WrongEdge, op) => {
                let pair = EDGES.iter().find(|pair| pair.contains(&op))?;
                inst.op = pair[usize::from(pair[0] == op)];
                None
            }
            _ => return None,
        };
        Some((declaration, inst))
    }
}

fn edited(module: &Module, new_ids: u32, edit: impl FnOnce(&mut Vec<Inst>)) -> Vec<u32> {
    let mut insts = module.insts.clone();
    edit(&mut insts);
    Module::new(module.version, module.bound + new_ids, insts).expect("a fault keeps the module well formed").words()
}

fn decorates(inst: &Inst, id: u32, wanted: Decoration) -> bool {
    inst.op == Op::Decorate && inst.args.starts_with(&[id, wanted as u32])
}

fn swap(module: &Module, a: u32, b: u32) -> Vec<u32> {
    edited(module, 0, |insts| {
        for inst in insts.iter_mut().filter(|inst| [a, b].iter().any(|&id| decorates(inst, id, Decoration::Location))) {
            inst.args[0] ^= a ^ b;
        }
    })
}

fn toggle(module: &Module, variable: u32, qualifier: Decoration) -> Vec<u32> {
    edited(module, 0, |insts| {
        insts.retain(|inst| {
            ![Decoration::Flat, Decoration::NoPerspective].iter().any(|&old| decorates(inst, variable, old))
        });
        let position = insts.iter().position(|inst| decorates(inst, variable, Decoration::Location));
        if let Some(position) = position.filter(|_| !module.has(variable, qualifier)) {
            insts.insert(position, Inst::new(Op::Decorate, [variable, qualifier as u32]));
        }
    })
}

fn without(module: &Module, position: usize) -> Vec<u32> {
    edited(module, 0, |insts| drop(insts.remove(position)))
}

fn scaled(module: &Module, store: usize) -> Vec<u32> {
    let (value, factor, product) = (module.insts[store].arg(1), module.bound, module.bound + 1);
    let ty = module.type_of(value);
    let (multiply, float) =
        module.def(ty).parts().first().map_or((Op::FMul, ty), |&part| (Op::VectorTimesScalar, part));
    edited(module, 2, |insts| {
        insts[store].args[1] = product;
        insts.insert(store, Inst::new(multiply, [ty, product, value, factor]));
        let after_type = module.position(float).map_or(0, |position| position + 1);
        insts.insert(after_type, Inst::new(Op::Constant, [float, factor, 1.001_f32.to_bits()]));
    })
}
