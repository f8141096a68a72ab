//! One entry point of a module: the code that it reaches and the variables that this code touches.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::CString;
use std::ops::Range;
use std::rc::Rc;

use super::{Inst, Module, Specialized, constants, decoration, op, storage};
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
    pub built_ins: HashSet<u32>,
    body: Vec<usize>,
    constants: HashMap<u32, u64>,
    places: HashMap<u32, Place>,
    /// Each global variable that is touched, with the member if only one is.
    touched: BTreeSet<(u32, Option<u32>)>,
}

impl Program {
    /// The entry points of a module that have these names, or all of them if there is no name.
    pub fn all_of(words: &[u32], entries: &[&str]) -> Result<Vec<Program>, Stop> {
        let module = Rc::new(Module::parse(words)?);
        let named = |entry: &Inst, name: &str| entry.string(2).0 == name.as_bytes();
        for name in entries {
            if !module.all(op::ENTRY_POINT).any(|entry| named(entry, name)) {
                return Err(Stop::input(format!("there is no entry point called {name:?}")));
            }
        }
        let wanted = |entry: &&Inst| entries.is_empty() || entries.iter().any(|name| named(entry, name));
        module.all(op::ENTRY_POINT).filter(wanted).map(|entry| Program::new(&module, entry)).collect()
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

    /// The same entry point in an edited copy of the module.
    pub fn edited(&self, bound: u32, insts: Vec<Inst>) -> Result<Program, Stop> {
        let module = Rc::new(Module::new(self.module.version, bound, insts)?);
        let same =
            |entry: &&Inst| entry.arg(0) == self.stage.execution_model() && entry.string(2).0 == self.name.as_bytes();
        let entry = module.all(op::ENTRY_POINT).find(same).expect("edits keep the entry points");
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
            } else if inst.op == op::COPY_OBJECT {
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
        for &index in chain.args_from(if chain.op == op::PTR_ACCESS_CHAIN { 4 } else { 3 }) {
            let (whole, number) = (self.module.def(ty), self.number(index));
            place.component = number.filter(|_| whole.op == op::TYPE_VECTOR);
            let part = number.filter(|_| whole.op == op::TYPE_STRUCT).unwrap_or(0);
            if whole.op == op::TYPE_STRUCT {
                place.inner_member = Some((ty, part));
                place.outer_member = place.outer_member.or(place.inner_member);
            }
            ty = whole.arg(1 + part as usize);
        }
        place
    }

    fn touch(&mut self, place: Place) {
        let variable = self.module.def(place.root);
        if variable.op != op::VARIABLE || variable.arg(2) == storage::FUNCTION {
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
        let found = of_members
            .chain([(place.root, None)])
            .filter_map(|target| self.module.decoration_of(target, decoration::BUILT_IN));
        self.built_ins.extend(found);
    }

    pub fn place(&self, pointer: u32) -> Place {
        self.places.get(&pointer).copied().unwrap_or(Place { root: pointer, ..Place::default() })
    }

    /// The built-in that `pointer` points into.
    pub fn built_in_at(&self, pointer: u32) -> Option<u32> {
        let place = self.place(pointer);
        let of_member =
            |(block, member): (u32, u32)| self.module.decoration_of((block, Some(member)), decoration::BUILT_IN);
        self.module.decoration(place.root, decoration::BUILT_IN).or_else(|| place.outer_member.and_then(of_member))
    }

    /// The instructions of every function that the entry point reaches.
    pub fn body(&self) -> impl Iterator<Item = &Inst> {
        self.body.iter().map(|&index| &self.module.insts[index])
    }

    /// The global variables of one storage class that the code touches, in the order of their ids.
    pub fn used(&self, class: u32) -> Vec<u32> {
        let mut found: Vec<u32> = self.touched.iter().map(|&(variable, _)| variable).collect();
        found.dedup();
        found.retain(|&variable| self.module.def(variable).arg(2) == class);
        found
    }

    /// The buffers, images and samplers that the code touches.
    pub fn resources(&self) -> Vec<u32> {
        [storage::UNIFORM_CONSTANT, storage::UNIFORM, storage::STORAGE_BUFFER].map(|class| self.used(class)).concat()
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
    pub fn mode(&self, wanted: u32) -> Option<&[u32]> {
        let modes = self.module.all(op::EXECUTION_MODE).chain(self.module.all(op::EXECUTION_MODE_ID));
        let mut own = modes.filter(|inst| inst.arg(0) == self.function && inst.arg(1) == wanted);
        own.next().map(|inst| inst.args_from(2))
    }
}

/// The positions of the instructions of `entry` and of all that it calls.
fn reachable(module: &Module, entry: u32) -> Result<Vec<usize>, Stop> {
    let mut body = Vec::new();
    let (mut pending, mut seen) = (vec![entry], HashSet::from([entry]));
    while let Some(function) = pending.pop() {
        let start = module.position(function).filter(|_| module.def(function).op == op::FUNCTION).unwrap_or(0);
        let length = module.insts[start..].iter().position(|inst| inst.op == op::FUNCTION_END);
        let Some(length) = length.filter(|_| start > 0) else {
            return Err(Stop::input(format!("function %{function} is missing or cut short")));
        };
        body.extend(start..start + length);
        let calls = module.insts[start..start + length].iter().filter(|inst| inst.op == op::FUNCTION_CALL);
        pending.extend(calls.map(|call| call.arg(2)).filter(|&callee| seen.insert(callee)));
    }
    Ok(body)
}

/// The operands through which `inst` may reach memory. Debug information reaches none.
fn accessed_pointers<'a>(module: &Module, inst: &'a Inst) -> &'a [u32] {
    let range: Range<usize> = match inst.op {
        op::STORE | op::ATOMIC_STORE | op::COOPERATIVE_MATRIX_STORE => 0..1,
        op::COPY_MEMORY => 0..2,
        op::LOAD | op::ARRAY_LENGTH | op::IMAGE_TEXEL_POINTER | op::COOPERATIVE_MATRIX_LOAD => 2..3,
        op::ATOMIC_LOAD..=op::ATOMIC_XOR | op::ATOMIC_F_MIN | op::ATOMIC_F_MAX | op::ATOMIC_F_ADD => 2..3,
        op::SELECT | op::FUNCTION_CALL => return inst.args_from(3),
        op::PHI => return inst.args_from(2),
        op::EXT_INST if !module.def(inst.arg(2)).string(1).0.starts_with(b"NonSemantic.") => return inst.args_from(4),
        _ => 0..0,
    };
    inst.args.get(range).unwrap_or_default()
}
