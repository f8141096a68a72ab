//! One entry point of a module: the code that it reaches and the variables that this code touches.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::CString;
use std::ops::Range;
use std::rc::Rc;

use super::{BuiltIn, Decoration, ExecutionMode, Inst, Module, Op, Specialized, StorageClass, constants};
use crate::Stage;
use crate::outcome::Stop;

/// Where a pointer points.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    /// The variable, parameter or loaded address that it starts from.
    pub root: u32,
    /// The outermost and innermost struct member on the way, as a struct type and an index.
    pub outer_member: Option<(u32, u32)>,
    pub inner_member: Option<(u32, u32)>,
    /// The vector component that it ends at.
    pub component: Option<u32>,
}

/// Chooses entry points by stage, by name or by both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Selector<'a> {
    pub stage: Option<Stage>,
    pub name: Option<&'a str>,
}

impl Selector<'_> {
    fn selects(self, entry: &Inst) -> bool {
        self.stage.is_none_or(|stage| stage.execution_model() == entry.arg(0))
            && self.name.is_none_or(|name| entry.string(2).0 == name.as_bytes())
    }
}

/// An entry point.
#[derive(Clone, Debug)]
pub struct Program {
    pub module: Rc<Module>,
    pub stage: Stage,
    pub name: CString,
    pub function: u32,
    /// The variables that the entry point lists.
    pub listed: Vec<u32>,
    /// The specialization constants that the caller has fixed.
    pub fixed: Specialized,
    /// The built-ins that the code reads or writes.
    pub built_ins: HashSet<BuiltIn>,
    body: Vec<usize>,
    constants: HashMap<u32, u64>,
    places: HashMap<u32, Place>,
    /// Each global variable that is touched, with the member if only one is.
    touched: BTreeSet<(u32, Option<u32>)>,
}

impl Program {
    /// The entry points of a module that are selected, or all of them if there is no selector.
    pub fn all_of(words: &[u32], selectors: &[Selector<'_>]) -> Result<Vec<Program>, Stop> {
        let module = Rc::new(Module::parse(words)?);
        if let Some(missing) = selectors.iter().find(|it| !module.all(Op::EntryPoint).any(|entry| it.selects(entry))) {
            let stage = missing.stage.map_or(String::new(), |stage| format!("{} ", stage.extension()));
            let name = missing.name.map_or(String::new(), |name| format!(" called {name:?}"));
            return Err(Stop::input(format!("there is no {stage}entry point{name}")));
        }
        let wanted = |entry: &&Inst| selectors.is_empty() || selectors.iter().any(|it| it.selects(entry));
        module.all(Op::EntryPoint).filter(wanted).map(|entry| Program::new(&module, entry)).collect()
    }

    pub fn new(module: &Rc<Module>, entry: &Inst) -> Result<Program, Stop> {
        let stage = Stage::from_execution_model(entry.arg(0))
            .ok_or_else(|| Stop::unsupported("only graphics and compute stages can be run"))?;
        let (name, listed) = entry.string(2);
        let mut program = Program {
            module: module.clone(),
            stage,
            name: CString::new(name).unwrap_or_default(),
            function: entry.arg(1),
            listed: listed.to_vec(),
            fixed: Specialized::new(),
            built_ins: HashSet::new(),
            body: reachable(module, entry.arg(1))?,
            constants: constants::evaluate(module, &Specialized::new()),
            places: HashMap::new(),
            touched: BTreeSet::new(),
        };
        program.trace_pointers();
        Ok(program)
    }

    pub fn fix(&mut self, fixed: Specialized) {
        self.constants = constants::evaluate(&self.module, &fixed);
        self.fixed = fixed;
    }

    /// The same entry point without `RelaxedPrecision`.
    pub fn at_full_precision(&self) -> Result<Program, Stop> {
        let mut insts = self.module.insts.clone();
        insts.retain(|inst| inst.decoration() != Some(Decoration::RelaxedPrecision));
        let module = Rc::new(Module::new(self.module.version, self.module.bound, insts)?);
        let same =
            |entry: &&Inst| entry.arg(0) == self.stage.execution_model() && entry.string(2).0 == self.name.as_bytes();
        let entry = module.all(Op::EntryPoint).find(same).expect("edits keep the entry points");
        let mut program = Program::new(&module, entry)?;
        program.fix(self.fixed.clone());
        Ok(program)
    }

    fn trace_pointers(&mut self) {
        let module = self.module.clone();
        for index in 0..self.body.len() {
            let inst = &module.insts[self.body[index]];
            if inst.is_chain() {
                self.places.insert(inst.arg(1), self.follow(inst));
            } else if inst.op == Op::CopyObject {
                self.places.insert(inst.arg(1), self.place(inst.arg(2)));
            }
            for &pointer in accessed_pointers(&module, inst) {
                self.touch(self.place(pointer));
            }
        }
    }

    fn follow(&self, chain: &Inst) -> Place {
        let mut place = self.place(chain.arg(2));
        let mut ty = self.module.pointee(chain.arg(2));
        for &index in chain.args_from(if chain.op == Op::PtrAccessChain { 4 } else { 3 }) {
            let (whole, number) = (self.module.def(ty), self.number(index));
            place.component = number.filter(|_| whole.op == Op::TypeVector);
            let part = number.filter(|_| whole.op == Op::TypeStruct).unwrap_or(0);
            if whole.op == Op::TypeStruct {
                place.inner_member = Some((ty, part));
                place.outer_member = place.outer_member.or(place.inner_member);
            }
            ty = whole.arg(1 + part as usize);
        }
        place
    }

    fn touch(&mut self, place: Place) {
        let variable = self.module.def(place.root);
        if !variable.is_variable() || variable.class() == Some(StorageClass::Function) {
            return;
        }
        let member = place.outer_member.map(|(_, member)| member);
        self.touched.insert((place.root, member));
        let block = self.module.innermost(self.module.pointee(place.root));
        let count = self.module.def(block).parts().len() as u32;
        let members = match member {
            Some(member) => member..member.saturating_add(1),
            None => 0..count,
        };
        let of_members = members.map(|member| (block, Some(member)));
        let found = of_members.chain([(place.root, None)]).filter_map(|target| self.module.built_in(target));
        self.built_ins.extend(found);
    }

    pub fn place(&self, pointer: u32) -> Place {
        self.places.get(&pointer).copied().unwrap_or(Place { root: pointer, ..Place::default() })
    }

    /// The built-in that `pointer` points into.
    pub fn built_in_at(&self, pointer: u32) -> Option<BuiltIn> {
        let place = self.place(pointer);
        let of_member = |(block, member)| self.module.built_in((block, Some(member)));
        self.module.built_in((place.root, None)).or_else(|| place.outer_member.and_then(of_member))
    }

    /// The instructions of every function that the entry point reaches.
    pub fn body(&self) -> impl Iterator<Item = &Inst> {
        self.body.iter().map(|&index| &self.module.insts[index])
    }

    /// The global variables of one storage class that the code touches, in the order of their ids.
    pub fn used(&self, class: StorageClass) -> Vec<u32> {
        let mut found: Vec<u32> = self.touched.iter().map(|&(variable, _)| variable).collect();
        found.dedup();
        found.retain(|&variable| self.module.def(variable).class() == Some(class));
        found
    }

    /// The buffers, images and samplers that the code touches.
    pub fn resources(&self) -> Vec<u32> {
        [StorageClass::UniformConstant, StorageClass::Uniform, StorageClass::StorageBuffer]
            .map(|class| self.used(class))
            .concat()
    }

    pub fn uses(&self, variable: u32) -> bool {
        self.touched.range((variable, None)..=(variable, Some(u32::MAX))).next().is_some()
    }

    pub fn uses_member(&self, variable: u32, member: u32) -> bool {
        self.touched.contains(&(variable, None)) || self.touched.contains(&(variable, Some(member)))
    }

    /// The bits of a scalar constant.
    pub fn constant(&self, id: u32) -> Option<u64> {
        self.constants.get(&id).copied()
    }

    pub fn number(&self, id: u32) -> Option<u32> {
        self.constant(id).and_then(|bits| bits.try_into().ok())
    }

    pub fn array_length(&self, array: &Inst) -> Result<u32, Stop> {
        self.number(array.arg(2)).ok_or_else(|| Stop::unsupported("the length of an array cannot be worked out"))
    }

    /// The operands of an execution mode, if the entry point has it.
    pub fn mode(&self, wanted: ExecutionMode) -> Option<&[u32]> {
        self.modes(wanted).next()
    }

    /// The operands of each use of an execution mode.
    pub fn modes(&self, wanted: ExecutionMode) -> impl Iterator<Item = &[u32]> {
        let head = self.module.insts.iter().take_while(|inst| !inst.is_type());
        let all = head.filter(|inst| matches!(inst.op, Op::ExecutionMode | Op::ExecutionModeId));
        all.filter(move |inst| inst.args.starts_with(&[self.function, wanted as u32])).map(|inst| inst.args_from(2))
    }
}

/// The positions of the instructions of `entry` and of all that it calls.
fn reachable(module: &Module, entry: u32) -> Result<Vec<usize>, Stop> {
    let mut body = Vec::new();
    let (mut pending, mut seen) = (vec![entry], HashSet::from([entry]));
    while let Some(function) = pending.pop() {
        let start = module.position(function).filter(|_| module.def(function).op == Op::Function).unwrap_or(0);
        let length = module.insts[start..].iter().position(|inst| inst.op == Op::FunctionEnd);
        let Some(length) = length.filter(|_| start > 0) else {
            return Err(Stop::input(format!("function %{function} is missing or cut short")));
        };
        body.extend(start..start + length);
        let calls = module.insts[start..start + length].iter().filter(|inst| inst.op == Op::FunctionCall);
        pending.extend(calls.map(|call| call.arg(2)).filter(|&callee| seen.insert(callee)));
    }
    Ok(body)
}

/// The operands through which `inst` may reach memory. Debug information reaches none.
fn accessed_pointers<'a>(module: &Module, inst: &'a Inst) -> &'a [u32] {
    let range: Range<usize> = match inst.op {
        Op::Store | Op::AtomicStore | Op::CooperativeMatrixStoreKHR => 0..1,
        Op::CopyMemory => 0..2,
        Op::Load | Op::ArrayLength | Op::ImageTexelPointer | Op::CooperativeMatrixLoadKHR => 2..3,
        Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR | Op::UntypedArrayLengthKHR => 3..4,
        _ if inst.is_atomic() => 2..3,
        Op::Select | Op::FunctionCall => return inst.args_from(3),
        Op::Phi => return inst.args_from(2),
        Op::ExtInst if !module.def(inst.arg(2)).string(1).0.starts_with(b"NonSemantic.") => return inst.args_from(4),
        _ => 0..0,
    };
    inst.args.get(range).unwrap_or_default()
}
