//! Which lanes of which values can reach an effect.
//!
//! Everything is dead until an effect needs it. A construct is live if it holds something live, or decides a live
//! phi or the way out of a live construct. The lanes of a pointer to a local variable are those read through it, and
//! a store to one is live only if it writes such a lane.

use super::lane_layout::{ALL, Window, low_bits, size};
use super::{FunctionTable, Structure};
use crate::ir::{Block, Effect, Func, Id, Merge, Module, Op, bit_set};

pub(crate) struct Liveness {
    states: FunctionTable<State>,
}

/// Packed, since the table of these is cleared for every round of clean-up.
#[derive(Clone, Copy, Default)]
#[repr(Rust, packed)]
struct State {
    lanes: u64,
    marks: Marks,
}

impl State {
    #[inline]
    fn is_live(self) -> bool {
        self.lanes != 0 || self.marks.has(Marks::KEPT)
    }
}

bit_set! {
    Marks(u8) {
        /// It stays although it has no live lane: a branch, or a pointer that is only written through.
        KEPT = 0,
        /// The backward sweep has passed it, and it is not pending.
        PASSED = 1,
    }
}

impl Liveness {
    pub fn new(module: &Module, func: Func) -> Liveness {
        Liveness::with_structure(module, func, &Structure::new(module, func))
    }

    pub fn with_structure(module: &Module, func: Func, structure: &Structure) -> Liveness {
        let mut solver = Solver {
            module,
            structure,
            found: Liveness { states: FunctionTable::new(module, func, State::default()) },
            pending: Vec::new(),
            entered: vec![false; module.blocks(func).len()],
            stores: Vec::new(),
        };
        solver.run(func);
        solver.found
    }

    /// A bit for each live lane of a scalar or vector. Bits past its width mean nothing.
    #[inline]
    pub fn lanes(&self, id: Id) -> u64 {
        self.states[id].lanes
    }

    /// Whether an instruction has to stay. For the terminator of a header, that is its construct.
    #[inline]
    pub fn is_live(&self, id: Id) -> bool {
        self.states[id].is_live()
    }
}

struct Solver<'a> {
    module: &'a Module,
    structure: &'a Structure,
    found: Liveness,
    /// Instructions that the backward sweep has passed, and that must be looked at again.
    pending: Vec<Id>,
    /// By position, the blocks whose incoming edges are all live.
    entered: Vec<bool>,
    /// Each store to a local variable, sorted by the variable.
    stores: Vec<(Id, Id)>,
}

impl Solver<'_> {
    /// One backward sweep settles code without loops or local memory; the rest goes through the worklist.
    fn run(&mut self, func: Func) {
        let module = self.module;
        for &block in module.blocks(func).iter().rev() {
            let mut cursor = module.terminator(block).some();
            let mut holds_live = false;
            while let Some(inst) = cursor {
                cursor = module.previous(inst);
                let is_root = self.is_root(inst, block);
                let state = &mut self.found.states[inst];
                state.marks |= Marks::PASSED;
                state.lanes |= if is_root { ALL } else { 0 };
                if state.is_live() {
                    holds_live = true;
                    // The stores to a variable are sorted only after the sweep.
                    match (module.op(inst), state.lanes) {
                        (Op::Variable, _) => self.revisit(inst),
                        // The most common operations are spared the general way.
                        (Op::FAdd | Op::FSub | Op::FMul | Op::FDiv, lanes) => self.need_args(inst, 0, lanes),
                        _ => self.visit(inst),
                    }
                }
            }
            if holds_live {
                self.keep_construct_around(block);
            }
        }
        self.stores.sort_unstable();
        while let Some(inst) = self.pending.pop() {
            self.found.states[inst].marks |= Marks::PASSED;
            self.keep_construct_around(module.block_of(inst));
            self.visit(inst);
        }
    }

    #[inline]
    fn is_root(&mut self, inst: Id, block: Block) -> bool {
        let module = self.module;
        let op = module.op(inst);
        match op.effect() {
            Effect::Immovable => {
                let Some(store) = module.as_store(inst) else { return !module.is_pure_call(inst) };
                let root = module.root(store.pointer);
                let is_local = module.op(root) == Op::Variable && module.block_of(root) != Block::NONE;
                if is_local {
                    self.stores.push((root, inst));
                }
                !is_local || module.is_volatile(inst)
            }
            Effect::Reads => module.as_load(inst).is_some_and(|load| {
                // A loop that has no effect may still be waiting for another invocation to write.
                let may_wait = self.structure.around(block).looped != Block::NONE && module.is_coherent(load.pointer);
                may_wait || module.is_volatile(inst)
            }),
            // A loop that nothing leaves has no place for its header to skip to.
            Effect::Terminator => match module.merge(block) {
                Merge::Loop { merge, .. } => module.preds(merge).is_empty(),
                Merge::Selection { .. } => false,
                Merge::None => match *module.targets(block) {
                    [] => op != Op::Unreachable,
                    [yes, no] => yes == no,
                    _ => false,
                },
            },
            _ => false,
        }
    }

    #[inline]
    fn keep(&mut self, id: Id) {
        if !self.found.is_live(id) {
            let marks = &mut self.found.states[id].marks;
            *marks |= Marks::KEPT;
            if marks.has(Marks::PASSED) {
                self.revisit(id);
            }
        }
    }

    #[inline(always)]
    fn need(&mut self, id: Id, lanes: u64) {
        let state = &mut self.found.states[id];
        let known = state.lanes;
        state.lanes = known | lanes;
        // The rare condition comes first, since the other one is hard to predict.
        if state.marks.has(Marks::PASSED) && lanes & !known != 0 {
            self.revisit(id);
        }
    }

    /// Keeps a pointer, and these lanes of the memory behind it. One that was computed or loaded is a value too.
    #[inline]
    fn read_through(&mut self, pointer: Id, lanes: u64) {
        let is_path =
            matches!(self.module.op(pointer), Op::Variable | Op::CopyObject) || self.module.is_access_chain(pointer);
        self.keep(pointer);
        self.need(pointer, if is_path { lanes } else { ALL });
    }

    #[inline(never)]
    fn revisit(&mut self, id: Id) {
        let marks = &mut self.found.states[id].marks;
        if marks.has(Marks::PASSED) {
            *marks = marks.without(Marks::PASSED);
            self.pending.push(id);
        }
    }

    #[inline]
    fn keep_construct_around(&mut self, block: Block) {
        let nesting = self.structure.around(block);
        for header in [nesting.header, nesting.looped] {
            if header != Block::NONE {
                self.keep(self.module.terminator(header));
            }
        }
    }

    fn keep_edges_into(&mut self, block: Block) {
        if self.entered.get_mut(self.structure.index(block)).is_some_and(|seen| !std::mem::replace(seen, true)) {
            self.module.preds(block).iter().for_each(|&pred| self.keep(self.module.terminator(pred)));
        }
    }

    #[inline(always)]
    fn need_args(&mut self, inst: Id, skip: usize, lanes: u64) {
        let module = self.module;
        for arg in module.args(inst).skip(skip) {
            self.need(arg, lanes);
        }
    }

    fn visit(&mut self, inst: Id) {
        let module = self.module;
        let (op, lanes) = (module.op(inst), self.found.states[inst].lanes);
        match op {
            Op::Phi => {
                self.keep_edges_into(module.block_of(inst));
                self.need_args(inst, 0, lanes);
            }
            Op::CopyObject | Op::CopyLogical if module.storage_class(inst).is_none() => self.need_args(inst, 0, lanes),
            Op::Load | Op::CopyObject => {
                let [pointer] = module.operands(inst);
                self.read_through(pointer, lanes);
                self.need_args(inst, 1, ALL);
            }
            Op::AccessChain | Op::InBoundsAccessChain => self.visit_access_chain(inst, lanes),
            Op::Store => {
                let [pointer, value] = module.operands(inst);
                self.read_through(pointer, 0);
                self.need(value, lanes);
                self.need_args(inst, 2, ALL);
            }
            Op::Variable => self.visit_variable(inst, lanes),
            Op::CompositeExtract | Op::CompositeInsert | Op::CompositeConstruct | Op::VectorShuffle => {
                self.visit_move(inst, lanes)
            }
            Op::Branch | Op::BranchConditional | Op::Switch => self.visit_branch(inst),
            Op::MatrixTimesVector | Op::VectorTimesMatrix | Op::MatrixTimesMatrix | Op::Transpose => {
                self.visit_matrix(inst, lanes)
            }
            Op::VectorTimesScalar
            | Op::MatrixTimesScalar
            | Op::VectorInsertDynamic
            | Op::UDiv
            | Op::SDiv
            | Op::UMod
            | Op::SRem
            | Op::SMod => {
                let [first] = module.operands(inst);
                self.need(first, lanes);
                self.need_args(inst, 1, ALL);
            }
            Op::Cross => {
                let others = |lane: u64| if lanes & lane != 0 { 0b111 & !lane } else { 0 };
                self.need_args(inst, 0, others(1) | others(2) | others(4));
            }
            Op::Bitcast if module.scalar(module.ty(inst)).is_some() => {
                let [source] = module.operands(inst);
                let keeps_lanes = module.width(source) > 1 && module.width(source) == module.width(inst);
                self.need(source, if keeps_lanes { lanes } else { ALL });
            }
            Op::StoreOutput | Op::StorePerVertexOutput | Op::StorePerPrimitiveOutput => {
                let [value] = module.operands(inst);
                self.need(value, module.io(inst).map_or(ALL, |io| io.mask.into()));
                self.need_args(inst, 1, ALL);
            }
            Op::Select | Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract => {
                for arg in module.args(inst) {
                    self.need(arg, if module.width(arg) > 1 { lanes } else { ALL });
                }
            }
            _ => {
                let lanes = if lanes != ALL && op.is_lanewise() { lanes } else { ALL };
                for arg in module.args(inst) {
                    self.need(arg, lanes);
                }
            }
        }
    }

    fn visit_branch(&mut self, inst: Id) {
        let module = self.module;
        let block = module.block_of(inst);
        self.need_args(inst, 0, ALL);
        let Some(merge) = module.merge(block).block() else { return };
        self.keep_edges_into(merge);
        if let Some(continuing) = module.merge(block).continuing() {
            self.keep_edges_into(continuing);
            self.keep_edges_into(block);
        } else if module.op(inst) == Op::Switch {
            module.targets(block).iter().for_each(|&case| self.keep_edges_into(case));
        }
    }

    fn window_of(&self, base: Id, indices: impl Iterator<Item = Id>) -> Option<Window> {
        Window::new(self.module, self.module.pointee(base)?, indices.map(|index| self.module.constant_u32(index)))
    }

    fn visit_access_chain(&mut self, inst: Id, lanes: u64) {
        let Some(chain) = self.module.as_chain(inst) else { return };
        let base = chain.base;
        self.need_args(inst, 1, ALL);
        if self.module.block_of(base) != Block::NONE {
            let window = self.window_of(base, chain.indices(self.module));
            self.read_through(base, if lanes == 0 { 0 } else { window.map_or(ALL, |found| found.widen(lanes)) });
        }
    }

    fn visit_variable(&mut self, variable: Id, lanes: u64) {
        self.need_args(variable, 0, lanes);
        let mut next = self.stores.partition_point(|store| store.0 < variable);
        while let Some(&(_, store)) = self.stores.get(next).filter(|store| lanes != 0 && store.0 == variable) {
            let [pointer] = self.module.operands(store);
            let path = self.module.path(pointer).into_iter();
            self.need(store, self.window_of(variable, path).map_or(ALL, |window| window.narrow(lanes)));
            next += 1;
        }
    }

    fn visit_move(&mut self, inst: Id, lanes: u64) {
        let module = self.module;
        let window = |whole: Id| Window::new(module, module.ty(whole), module.literals(inst).iter().copied().map(Some));
        match module.op(inst) {
            Op::CompositeExtract => {
                let [whole] = module.operands(inst);
                let needed = if module.width(whole) > 1 {
                    1u64.checked_shl(module.literal(inst, 0)).unwrap_or(ALL)
                } else if module.op(module.ty(whole)) == Op::TypeMatrix && module.width(inst) > 1 {
                    let rows = module.width(inst);
                    (lanes & low_bits(rows)) << (module.literal(inst, 0) * rows)
                } else {
                    window(whole).map_or(ALL, |window| window.widen(lanes))
                };
                self.need(whole, needed);
            }
            Op::CompositeInsert => match window(inst) {
                Some(window) => {
                    let [part, whole] = module.operands(inst);
                    let all = size(module, module.ty(inst)).map_or(ALL, low_bits);
                    self.need(part, window.narrow(lanes));
                    self.need(whole, lanes & all & !window.widen(ALL));
                }
                None => self.need_args(inst, 0, ALL),
            },
            Op::CompositeConstruct if size(module, module.ty(inst)).is_some() => {
                let mut rest = lanes;
                for part in module.args(inst) {
                    let count = size(module, module.ty(part)).unwrap_or(64);
                    self.need(part, rest & low_bits(count));
                    rest = rest.checked_shr(count).unwrap_or(0);
                }
            }
            Op::VectorShuffle => {
                let picked = module.literals(inst).iter().zip(0..64).filter(|pick| lanes >> pick.1 & 1 != 0);
                let both = picked.fold(0, |sum, pick| sum | 1u64.checked_shl(*pick.0).unwrap_or(0));
                let [first, second] = module.operands(inst);
                let width = module.width(first);
                self.need(first, both & low_bits(width));
                self.need(second, both.checked_shr(width).unwrap_or(0));
            }
            _ => self.need_args(inst, 0, ALL),
        }
    }

    /// A lane of a product needs one row of the left operand and one column of the right.
    fn visit_matrix(&mut self, inst: Id, lanes: u64) {
        let module = self.module;
        let op = module.op(inst);
        // Columns and rows. A vector is a column, except in and out of `VectorTimesMatrix`.
        let shape = |value: Id| {
            let ty = module.ty(value);
            match module.op(ty) {
                Op::TypeMatrix => (module.literal(ty, 0), module.lane_count(module.arg(ty, 0))),
                _ if op == Op::VectorTimesMatrix => (module.lane_count(ty), 1),
                _ => (1, module.lane_count(ty)),
            }
        };
        let [first] = module.operands(inst);
        let ((columns, rows), inner) = (shape(inst), shape(first).0);
        if columns.max(rows).max(inner) > 4 {
            return self.need_args(inst, 0, ALL);
        }
        let (mut left, mut right): (u64, u64) = (0, 0);
        for lane in (0..columns * rows).filter(|&lane| lanes >> lane & 1 != 0) {
            let (column, row) = (lane / rows, lane % rows);
            if op == Op::Transpose {
                left |= 1 << (row * columns + column);
            } else {
                (0..inner).for_each(|step| left |= 1 << (step * rows + row));
                right |= low_bits(inner) << (column * inner);
            }
        }
        self.need(first, left);
        self.need_args(inst, 1, right);
    }
}
