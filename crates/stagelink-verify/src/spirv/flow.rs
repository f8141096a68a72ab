//! Which inputs of a shader matter to what, so that made-up values can suit their use.
//!
//! The answers err towards "it matters": the order of instructions is ignored, and a variable is one cell.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{BuiltIn, Inst, Op, Program};

/// The largest mask or modulus after which a value is harmless as an index or a count.
const SMALL: u64 = 64;

/// A constant that a member of a buffer is tested for equality with. A random value would never pass the test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Switch {
    pub component: Option<u32>,
    pub bits: u64,
}

/// What was learnt about one entry point.
#[derive(Default)]
pub struct Flow {
    /// The values and variables that reach an index, a loop's exit, a shift or a count. They must stay small.
    pub steering: HashSet<u32>,
    /// The struct members that do.
    pub steering_members: HashSet<(u32, u32)>,
    /// The struct members on which the end of a loop depends. A float among them may be its step.
    pub stepping_members: HashSet<(u32, u32)>,
    /// The values and variables that reach `Position`.
    pub positioning: HashSet<u32>,
    /// The images and samplers that are used for depth comparison.
    pub compared: HashSet<u32>,
    pub switches: HashMap<(u32, u32), BTreeSet<Switch>>,
}

/// For each id, the ids that it is computed from, and those that it is a copy or a part of.
#[derive(Default)]
struct Graph {
    operands: HashMap<u32, Vec<u32>>,
    copies: HashMap<u32, Vec<u32>>,
}

impl Flow {
    /// `steering_outputs` are the output variables that steer a later stage.
    pub fn of(program: &Program, steering_outputs: &[u32]) -> Flow {
        let graph = Graph::of(program);
        let mut steering = steering_operands(program);
        steering.extend(steering_outputs);
        let (mut positions, mut compared): (Vec<u32>, Vec<u32>) = Default::default();
        let mut flow = Flow::default();
        for inst in program.body() {
            match inst.op {
                Op::Store if program.built_in_at(inst.arg(0)) == Some(BuiltIn::Position) => positions.push(inst.arg(1)),
                Op::ImageSampleDrefImplicitLod
                | Op::ImageSampleDrefExplicitLod
                | Op::ImageSampleProjDrefImplicitLod
                | Op::ImageSampleProjDrefExplicitLod
                | Op::ImageDrefGather
                | Op::ImageSparseSampleDrefImplicitLod
                | Op::ImageSparseSampleDrefExplicitLod
                | Op::ImageSparseDrefGather => compared.push(inst.arg(2)),
                Op::IEqual
                | Op::INotEqual
                | Op::FOrdEqual
                | Op::FUnordEqual
                | Op::FOrdNotEqual
                | Op::FUnordNotEqual => {
                    for (value, other) in [(inst.arg(2), inst.arg(3)), (inst.arg(3), inst.arg(2))] {
                        flow.note_switch(program, &graph, value, program.constant(other).as_slice());
                    }
                }
                Op::Switch => {
                    let cases: Vec<u64> = inst.args_from(2).iter().step_by(2).map(|&case| case.into()).collect();
                    flow.note_switch(program, &graph, inst.arg(0), &cases);
                }
                _ => {}
            }
        }
        flow.positioning = closure(&graph.operands, positions);
        flow.compared = closure(&graph.copies, compared);
        flow.steering = closure(&graph.operands, steering);
        flow.steering_members = members_reached(program, &flow.steering);
        flow.stepping_members = members_reached(program, &closure(&graph.operands, loop_conditions(program)));
        flow
    }

    /// The indices of access chains that are a built-in, perhaps with an offset.
    pub fn copies_of_built_in(program: &Program, which: BuiltIn) -> Vec<u32> {
        let mut graph = Graph::of(program);
        for inst in program.body().filter(|inst| matches!(inst.op, Op::Bitcast | Op::ISub | Op::IAdd)) {
            graph.copy(inst.arg(1), inst.arg(2));
        }
        let is_copy = |&index: &u32| {
            closure(&graph.copies, vec![index]).iter().any(|&origin| program.built_in_at(origin) == Some(which))
        };
        program.body().filter(|inst| inst.is_chain()).map(|chain| chain.arg(3)).filter(is_copy).collect()
    }

    fn note_switch(&mut self, program: &Program, graph: &Graph, value: u32, constants: &[u64]) {
        if constants.is_empty() {
            return;
        }
        let tested = program.module.def(value);
        let extracted = tested.args.last().copied().filter(|_| tested.op == Op::CompositeExtract);
        for origin in closure(&graph.copies, vec![value]) {
            let place = program.place(origin);
            if let Some(member) = place.inner_member {
                let component = place.component.or(extracted);
                let switches = constants.iter().map(|&bits| Switch { component, bits });
                self.switches.entry(member).or_default().extend(switches);
            }
        }
    }
}

impl Graph {
    fn of(program: &Program) -> Graph {
        let mut graph = Graph::default();
        let mut function: u32 = 0;
        let small = |id: u32| program.constant(id).is_some_and(|bits| bits <= SMALL);
        for inst in program.body() {
            let result = inst.arg(1);
            match inst.op {
                Op::Function => function = result,
                Op::ReturnValue => graph.copy(function, inst.arg(0)),
                Op::Store | Op::CopyMemory => graph.copy(program.place(inst.arg(0)).root, inst.arg(1)),
                Op::FunctionCall => graph.call(program, inst),
                Op::Load | Op::CopyObject | Op::CopyLogical | Op::CompositeExtract | Op::Image => {
                    graph.copy(result, inst.arg(2));
                }
                Op::Phi | Op::SampledImage => inst.args_from(2).iter().for_each(|&from| graph.copy(result, from)),
                _ if inst.is_chain() => graph.copy(result, inst.arg(2)),
                Op::UMod | Op::BitwiseAnd if small(inst.arg(3)) => {}
                Op::VectorShuffle | Op::CompositeInsert => graph.compute(result, &[inst.arg(2), inst.arg(3)]),
                Op::ExtInst => graph.compute(result, inst.args_from(4)),
                Op::Variable => {}
                _ if program.module.result(inst).is_some() => graph.compute(result, inst.args_from(2)),
                _ => {}
            }
        }
        graph
    }

    fn call(&mut self, program: &Program, call: &Inst) {
        self.copy(call.arg(1), call.arg(2));
        let start = program.module.position(call.arg(2)).unwrap_or(0);
        let head = program.module.insts[start..].iter().take_while(|inst| inst.op != Op::Label);
        let parameters = head.filter(|inst| inst.op == Op::FunctionParameter);
        for (parameter, &argument) in parameters.zip(call.args_from(3)) {
            self.copy(parameter.arg(1), argument);
            if program.module.def(parameter.arg(0)).op == Op::TypePointer {
                self.compute(program.place(argument).root, &[parameter.arg(1)]);
            }
        }
    }

    fn compute(&mut self, result: u32, operands: &[u32]) {
        self.operands.entry(result).or_default().extend(operands);
    }

    fn copy(&mut self, result: u32, source: u32) {
        self.compute(result, &[source]);
        self.copies.entry(result).or_default().push(source);
    }
}

fn closure(edges: &HashMap<u32, Vec<u32>>, mut pending: Vec<u32>) -> HashSet<u32> {
    let mut reached = HashSet::new();
    while let Some(id) = pending.pop() {
        if reached.insert(id) {
            pending.extend(edges.get(&id).into_iter().flatten());
        }
    }
    reached
}

/// The operands at which a large integer is undefined, or takes very long.
fn steering_operands(program: &Program) -> Vec<u32> {
    let mut found = Vec::new();
    let mut open_loops = Vec::new();
    for inst in program.body() {
        match inst.op {
            Op::LoopMerge => open_loops.push(inst.arg(0)),
            Op::Label => open_loops.retain(|&merge| merge != inst.arg(0)),
            Op::BranchConditional | Op::Switch if !open_loops.is_empty() => found.push(inst.arg(0)),
            _ if inst.is_chain() => found.extend(inst.args_from(3)),
            Op::VectorExtractDynamic | Op::ShiftRightLogical | Op::ShiftRightArithmetic | Op::ShiftLeftLogical => {
                found.push(inst.arg(3))
            }
            Op::BitFieldSExtract | Op::BitFieldUExtract | Op::ImageTexelPointer => found.extend(inst.args_from(3)),
            Op::ImageFetch | Op::ImageRead => found.extend(inst.args_from(3).iter().step_by(2)),
            Op::ImageWrite => found.push(inst.arg(1)),
            Op::VectorInsertDynamic | Op::BitFieldInsert => found.extend(inst.args_from(4)),
            Op::SDiv | Op::SRem | Op::SMod | Op::ConvertFToU | Op::ConvertFToS => found.extend(inst.args_from(2)),
            Op::EmitMeshTasksEXT | Op::SetMeshOutputsEXT => found.extend(&inst.args),
            Op::Store if program.built_in_at(inst.arg(0)).is_some() => found.push(inst.arg(1)),
            _ => {}
        }
    }
    found
}

/// The conditions of the branches that leave a loop, at once or through a block that does nothing else.
fn loop_conditions(program: &Program) -> Vec<u32> {
    let body: Vec<&Inst> = program.body().collect();
    let mut exits: HashSet<u32> = body.iter().filter(|inst| inst.op == Op::LoopMerge).map(|inst| inst.arg(0)).collect();
    let is_break = |two: &&[&Inst]| (two[0].op, two[1].op) == (Op::Label, Op::Branch) && exits.contains(&two[1].arg(0));
    let breaks: Vec<u32> = body.windows(2).filter(is_break).map(|two| two[0].arg(0)).collect();
    exits.extend(breaks);
    let leaves =
        |inst: &&Inst| inst.op == Op::BranchConditional && [1, 2].iter().any(|&at| exits.contains(&inst.arg(at)));
    body.into_iter().filter(leaves).map(|branch| branch.arg(0)).collect()
}

/// The struct members that the pointers and loads among `ids` lead to.
fn members_reached(program: &Program, ids: &HashSet<u32>) -> HashSet<(u32, u32)> {
    let mut members: HashSet<(u32, u32)> = ids.iter().filter_map(|&id| program.place(id).inner_member).collect();
    let loads = ids.iter().map(|&id| program.module.def(id)).filter(|inst| inst.op == Op::Load);
    let mut pending: Vec<u32> = loads.map(|load| load.arg(0)).collect();
    let mut seen = HashSet::new();
    while let Some(ty) = pending.pop() {
        let parts = program.module.def(ty).parts();
        members.extend((0..parts.len() as u32).map(|index| (ty, index)));
        pending.extend(parts.iter().filter(|&&part| seen.insert(part)));
    }
    members
}
