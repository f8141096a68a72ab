//! Functions, blocks, and the instructions that steer an invocation.

use rustc_hash::FxHashMap;

use super::{Compiler, Scope};
use crate::interpreter::code::{Key, Label, Lanes, Step};
use crate::interpreter::number::Format;
use crate::spirv::{BuiltIn, Inst, Op};

struct Block<'a> {
    id: u32,
    /// Without the label and the terminator.
    body: &'a [Inst],
    terminator: &'a Inst,
    successors: Vec<u32>,
}

impl<'a> Compiler<'a> {
    fn label(&mut self, id: u32) -> Label {
        *self.labels.entry(id).or_insert_with(|| {
            self.code.starts.push(0);
            self.code.starts.len() as u32 - 1
        })
    }

    pub(super) fn function_label(&mut self, function: u32) -> Label {
        if !self.labels.contains_key(&function) {
            self.pending.push(function);
        }
        self.label(function)
    }

    fn place_label(&mut self, id: u32) {
        let label = self.label(id);
        self.code.starts[label as usize] = self.code.steps.len() as u32;
    }

    fn mailbox(&mut self, owner: &Inst) -> Lanes {
        if let Some(&lanes) = self.mailboxes.get(&owner.arg(1)) {
            return lanes;
        }
        let ty = self.ty(owner.arg(0));
        let lanes = self.allocate(ty.format, ty.size);
        self.mailboxes.insert(owner.arg(1), lanes);
        lanes
    }

    /// The instructions of a function, from its first parameter to its last terminator.
    fn function_body(&self, function: u32) -> &'a [Inst] {
        let insts = &self.module.insts[self.module.position(function).map_or(0, |position| position + 1)..];
        &insts[..insts.iter().position(|inst| inst.op == Op::FunctionEnd).unwrap_or(0)]
    }

    fn parameters(&self, function: u32) -> impl Iterator<Item = &'a Inst> + use<'a> {
        let insts = &self.module.insts[self.module.position(function).unwrap_or(0)..];
        insts.iter().take_while(|inst| inst.op != Op::Label).filter(|inst| inst.op == Op::FunctionParameter)
    }

    pub(super) fn function(&mut self, function: u32) {
        let blocks = self.blocks(function);
        let Some(blocks) = in_structured_order(blocks) else {
            self.invalid(format!("function %{function} has no blocks, or branches to one that it lacks"));
            return;
        };
        let places: FxHashMap<u32, usize> = blocks.iter().enumerate().map(|(place, block)| (block.id, place)).collect();
        self.dominators = immediate_dominators(&blocks, &places);
        self.place_label(function);
        self.scope = Scope::Block { function, block: 0 };
        for parameter in self.parameters(function) {
            let lanes = self.mailbox(parameter);
            self.define(parameter, lanes);
        }
        for (place, block) in blocks.iter().enumerate() {
            self.scope = Scope::Block { function, block: place };
            self.place_label(block.id);
            let goal = self.goals(1);
            self.push(Step::Block { goal, cost: block.body.len() as u32 + 1 });
            if block.terminator.op != Op::Unreachable {
                self.code.blocks.push(goal);
            }
            block.body.iter().for_each(|inst| self.instruction(inst));
            for successor in &block.successors {
                self.feed_phis(block.id, &blocks[places[successor]]);
            }
            if block.successors.iter().any(|successor| places[successor] <= place) {
                self.push(Step::Rejoin);
            }
            self.terminator(function, block.terminator);
        }
    }

    fn blocks(&self, function: u32) -> Vec<Block<'a>> {
        let mut blocks = Vec::new();
        for insts in self.function_body(function).chunk_by(|_, next| next.op != Op::Label) {
            let last = insts.iter().rposition(|inst| !matches!(inst.op, Op::Line | Op::NoLine | Op::ExtInst));
            if let (Op::Label, Some(last @ 1..)) = (insts[0].op, last) {
                let terminator = &insts[last];
                let mut successors = match terminator.op {
                    Op::Branch => vec![terminator.arg(0)],
                    Op::BranchConditional => vec![terminator.arg(1), terminator.arg(2)],
                    Op::Switch => self.cases(terminator).map(|case| case.1).chain([terminator.arg(1)]).collect(),
                    _ => Vec::new(),
                };
                successors.dedup();
                blocks.push(Block { id: insts[0].arg(0), body: &insts[1..last], terminator, successors });
            }
        }
        blocks
    }

    /// The value and target of each case of a switch.
    fn cases<'i>(&self, switch: &'i Inst) -> impl Iterator<Item = (u64, u32)> + use<'i> {
        let format = self.ty(self.module.type_of(switch.arg(0))).format;
        switch.args_from(2).chunks_exact(if format.width == 64 { 3 } else { 2 }).map(move |case| {
            let high = if format.width == 64 { case[1] } else { 0 };
            ((u64::from(high) << 32 | u64::from(case[0])) & format.mask(), case[case.len() - 1])
        })
    }

    /// A phi reads its mailbox when its block starts, so a value for a branch that is not taken does no harm.
    fn feed_phis(&mut self, from: u32, successor: &Block<'_>) {
        for phi in successor.body.iter().filter(|inst| inst.op == Op::Phi) {
            let value = match phi.args_from(2).chunks_exact(2).find(|pair| pair[1] == from) {
                Some(pair) => self.lanes(pair[0]),
                None => self.invalid(format!("phi %{} has no value for block %{from}", phi.arg(1))),
            };
            let mailbox = self.mailbox(phi);
            self.copy(mailbox, value);
        }
    }

    fn terminator(&mut self, function: u32, inst: &Inst) {
        let step = match inst.op {
            Op::Branch => Step::Jump(self.label(inst.arg(0))),
            Op::BranchConditional => Step::Branch {
                condition: self.lanes(inst.arg(0)).at,
                labels: [self.label(inst.arg(2)), self.label(inst.arg(1))],
                goal: self.goals(2),
            },
            Op::Switch => {
                let cases: Box<[_]> = self.cases(inst).map(|(value, target)| (value, self.label(target))).collect();
                let goal = self.goals(cases.len() + 1);
                Step::Switch { selector: self.lanes(inst.arg(0)), cases, default: self.label(inst.arg(1)), goal }
            }
            Op::ReturnValue => {
                let (mailbox, value) = (self.mailbox(self.module.def(function)), self.lanes(inst.arg(0)));
                self.copy(mailbox, value);
                Step::Return
            }
            Op::Return => Step::Return,
            Op::Kill | Op::TerminateInvocation => Step::Discard,
            Op::EmitMeshTasksEXT => {
                let counts = [0, 1, 2].map(|index| self.lanes(inst.arg(index)));
                Step::SetCounts { counts: self.concatenate(&counts), ends: true }
            }
            Op::Unreachable => Step::Unreachable,
            other => {
                self.invalid(format!("a block ends with Op{other:?}"));
                Step::Unreachable
            }
        };
        self.push(step);
    }

    /// Compiles `inst` if it belongs to the flow of control or means nothing.
    pub(super) fn statement(&mut self, inst: &Inst) -> bool {
        let stream = |compiler: &Self| compiler.program.number(inst.arg(0)).unwrap_or(0);
        match inst.op {
            Op::Nop
            | Op::Line
            | Op::NoLine
            | Op::SelectionMerge
            | Op::LoopMerge
            | Op::MemoryBarrier
            | Op::AssumeTrueKHR
            | Op::BeginInvocationInterlockEXT
            | Op::EndInvocationInterlockEXT => {}
            Op::Phi => {
                let mailbox = self.mailbox(inst);
                let lanes = self.concatenate(&[mailbox]);
                self.define(inst, lanes);
            }
            Op::FunctionCall => self.call(inst),
            Op::ControlBarrier => self.barrier(),
            Op::DemoteToHelperInvocation => self.demote(),
            Op::EmitVertex | Op::EmitStreamVertex => self.push(Step::EmitVertex { stream: stream(self) }),
            Op::EndPrimitive | Op::EndStreamPrimitive => self.push(Step::EndPrimitive { stream: stream(self) }),
            Op::SetMeshOutputsEXT => {
                let counts = [0, 1].map(|index| self.lanes(inst.arg(index)));
                let counts = self.concatenate(&counts);
                self.push(Step::SetCounts { counts, ends: false });
            }
            _ => return false,
        }
        true
    }

    fn call(&mut self, inst: &Inst) {
        let callee = inst.arg(2);
        for (position, parameter) in self.parameters(callee).enumerate() {
            let (mailbox, argument) = (self.mailbox(parameter), self.lanes(inst.arg(3 + position)));
            self.copy(mailbox, argument);
        }
        let label = self.function_label(callee);
        self.push(Step::Call(label));
        let mailbox = self.mailbox(self.module.def(callee));
        let result = self.concatenate(&[mailbox]);
        self.define(inst, result);
    }

    fn demote(&mut self) {
        let truth = self.bits(Format::BOOL, 1);
        self.copy(Lanes::IS_HELPER, truth);
        if let Some(port) = self.code.inputs.iter().find(|port| port.key == Key::BuiltIn(BuiltIn::HelperInvocation, 0))
        {
            self.push(Step::Copy { to: port.at, from: truth });
        }
    }
}

/// The blocks that can be reached, each construct before its continue target and that before its merge block.
/// An invocation that stands at an earlier step than another is then the one that lags.
fn in_structured_order(blocks: Vec<Block<'_>>) -> Option<Vec<Block<'_>>> {
    let indices: FxHashMap<u32, usize> = blocks.iter().enumerate().map(|(index, block)| (block.id, index)).collect();
    let mut is_reached = vec![false; blocks.len()];
    let mut pending = vec![0];
    while let Some(index) = pending.pop() {
        if !std::mem::replace(is_reached.get_mut(index)?, true) {
            for successor in &blocks[index].successors {
                pending.push(*indices.get(successor)?);
            }
        }
    }
    // A search that visits the merge block first finishes with it first.
    let mut is_visited = vec![false; blocks.len()];
    let (mut finished, mut stack) = (Vec::new(), vec![(0, false)]);
    while let Some((index, is_finished)) = stack.pop() {
        if is_finished {
            finished.push(index);
        } else if is_reached[index] && !std::mem::replace(&mut is_visited[index], true) {
            let block = &blocks[index];
            let merge = block.body.iter().rev().find(|inst| matches!(inst.op, Op::LoopMerge | Op::SelectionMerge));
            let exits = match merge {
                Some(merge) if merge.op == Op::LoopMerge => vec![merge.arg(1), merge.arg(0)],
                Some(merge) => vec![merge.arg(0)],
                None => Vec::new(),
            };
            stack.push((index, true));
            for id in block.successors.iter().chain(&exits) {
                stack.push((*indices.get(id)?, false));
            }
        }
    }
    let mut blocks: Vec<Option<Block<'_>>> = blocks.into_iter().map(Some).collect();
    finished.iter().rev().map(|&index| blocks[index].take()).collect()
}

fn immediate_dominators(blocks: &[Block<'_>], places: &FxHashMap<u32, usize>) -> Vec<usize> {
    let mut dominators: Vec<Option<usize>> = vec![None; blocks.len()];
    for (place, block) in blocks.iter().enumerate() {
        for successor in block.successors.iter().map(|id| places[id]).filter(|&successor| successor > place) {
            let (mut a, mut b) = (place, dominators[successor].unwrap_or(place));
            while a != b {
                let later = if a > b { &mut a } else { &mut b };
                *later = dominators[*later].unwrap_or(0);
            }
            dominators[successor] = Some(a);
        }
    }
    dominators.into_iter().map(|dominator| dominator.unwrap_or(0)).collect()
}
