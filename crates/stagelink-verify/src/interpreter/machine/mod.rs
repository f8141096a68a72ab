//! Runs the invocations of one stage.
//!
//! Each runs alone until it must wait for the others. Those that lag furthest then go on together, which is maximal
//! reconvergence.

pub mod arithmetic;
mod groups;
mod images;

use super::code::{Code, Frame, Goal, Label, Lanes, Length, SUBGROUP_SIZE, SamplePoint, Step, order};
use super::novelty::{Novelties, Watch};
use super::number::{Cell, Class, Format, Origin};
use super::raster::Fragments;
use super::trace::{Cause, Comparison, Halt};
use super::world::World;
use crate::Side;
use crate::Stage;
use crate::random::mix;

/// Deeper calls than this can only be recursion.
const MOST_CALLS: usize = 1 << 12;
/// The elements of a run-time array behind a buffer reference.
const ADDRESSED_LENGTH: u64 = 1 << 31;

#[derive(Clone, Copy)]
pub enum State {
    Waiting,
    Returned,
    Discarded,
    Halted(Halt),
}

pub struct Invocation {
    pub cells: Vec<Cell>,
    pub state: State,
    /// The steps at which it stands in each function, the innermost last.
    position: Vec<u32>,
}

impl Invocation {
    pub fn new(code: &Code, index: usize) -> Invocation {
        let mut cells = code.cells.clone();
        cells[Lanes::SUBGROUP_LANE.at as usize] = Cell::new((index % SUBGROUP_SIZE) as u64);
        Invocation { cells, state: State::Waiting, position: vec![0] }
    }

    pub fn is_helper(&self) -> bool {
        self.cells[Lanes::IS_HELPER.at as usize].bits != 0
    }
}

/// What a geometry stage hands on: a vertex with a cell for each output, or the end of a strip.
pub struct Emission {
    pub stream: u32,
    pub vertex: Option<Vec<Cell>>,
}

pub struct Machine<'a, 'w> {
    pub code: &'a Code,
    pub world: &'a mut World<'w>,
    pub shared: Vec<Cell>,
    pub emissions: Vec<Emission>,
    pub counts: Vec<Cell>,
    /// What a fragment stage interpolates.
    pub fragments: Option<&'a Fragments<'a>>,
    /// Where the last branch's condition came from. If a loop does not end, that is to blame.
    last_condition: Origin,
    /// Whether the invocation that runs now is a helper of the new pipeline, in a stage that writes memory. What it reads
    /// may race with the stores of the others, so it is not to blame for a load out of range.
    may_race: bool,
}

impl<'a, 'w> Machine<'a, 'w> {
    pub fn new(code: &'a Code, world: &'a mut World<'w>) -> Machine<'a, 'w> {
        let (mut shared, emissions, counts) = (code.shared.clone(), Vec::new(), Vec::new());
        // A lowered stage writes a narrow value into part of a word, and the rest of that must not spoil it.
        if world.conditions.rounding.is_lowered && world.conditions.side == Side::After {
            shared.iter_mut().for_each(|cell| cell.undefined = false);
        }
        Machine {
            code,
            world,
            shared,
            emissions,
            counts,
            fragments: None,
            last_condition: Origin::NONE,
            may_race: false,
        }
    }

    /// Runs invocations that belong together until none is waiting.
    pub fn run(&mut self, invocations: &mut [Invocation]) {
        self.world.trace.work += (invocations.len() * self.code.cells.len() + self.shared.len()) as u64 / 16;
        invocations.iter_mut().for_each(|invocation| self.resume(invocation));
        let is_waiting = |invocation: &Invocation| matches!(invocation.state, State::Waiting);
        let (mut position, mut together) = (Vec::new(), Vec::new());
        while let Some(least) = invocations.iter().filter(|it| is_waiting(it)).map(|it| &it.position).min() {
            position.clone_from(least);
            together.clear();
            together.extend(invocations.iter().map(|it| is_waiting(it) && it.position == position));
            self.world.trace.work += invocations.len() as u64;
            if let Step::Group(step) = self.code.steps[position[position.len() - 1] as usize] {
                self.group_step(step, invocations, &together);
            }
            for (invocation, _) in invocations.iter_mut().zip(&together).filter(|(_, is_here)| **is_here) {
                invocation.position[position.len() - 1] += 1;
                self.resume(invocation);
            }
        }
        if let Watch::New(found @ Novelties { has_any: true, .. }) = &mut self.world.conditions.rounding.watch {
            let is_novel = |&at: &usize| invocations.iter().any(|invocation| invocation.cells[at].is_novel);
            found.sites.extend(
                (0..self.code.cells.len()).filter(is_novel).map(|at| (self.code.stage as u64) << 32 | at as u64),
            );
        }
    }

    fn resume(&mut self, invocation: &mut Invocation) {
        self.may_race = self.code.writes_memory && self.world.conditions.side == Side::After && invocation.is_helper();
        let Invocation { cells, position, .. } = invocation;
        invocation.state = match self.steps(cells, position) {
            Ok(state) => state,
            Err((cause, origin)) => State::Halted(Halt { stage: self.code.stage, cause, origin }),
        };
    }

    /// Decides between two origins, differently for each result and run.
    #[inline]
    fn coin(&self, at: u32) -> bool {
        self.world.conditions.coins >> (at % 61) & 1 == 1
    }

    fn steps(&mut self, cells: &mut [Cell], position: &mut Vec<u32>) -> Result<State, (Cause, Origin)> {
        let code = self.code;
        let start = |label: Label| code.starts[label as usize];
        let mut next = position.pop().unwrap_or(0);
        loop {
            let step = &code.steps[next as usize];
            next += 1;
            match *step {
                Step::Block { goal, cost } => {
                    self.world.trace.meet(goal);
                    self.world.trace.work += u64::from(cost);
                    if self.world.trace.work > self.world.conditions.budget {
                        return Err((Cause::Endless, self.last_condition));
                    }
                }
                Step::Copy { to, from } if from.count <= 4 => {
                    for lane in 0..from.count {
                        cells[(to + lane) as usize] = cells[(from.at + lane) as usize];
                    }
                }
                Step::Copy { to, from } => {
                    self.world.trace.work += u64::from(from.count / 16);
                    cells.copy_within(from.range(), to as usize);
                }
                Step::Undefine(lanes) => cells[lanes.range()].fill(Cell::UNDEFINED),
                Step::Unary { to, a, function, accuracy } => self.unary(cells, to, a, function, accuracy),
                Step::Binary { to, a, b, function, accuracy } => self.binary(cells, to, [a, b], function, accuracy),
                Step::Fma { to, ref operands } => self.fma(cells, to, operands),
                Step::Dot { to, a, stride, b } => cells[to as usize] = self.dot(cells, a, stride, b),
                Step::Absorb { to, operands, bits } => arithmetic::absorb(cells, to, operands, bits),
                Step::Integer { to, ref operands, function } => self.integer(cells, to, operands, function),
                Step::Compare { to, a, b, accepts, equal } => self.compare(cells, to, [a, b], accepts, equal),
                Step::Logic { to, a, b, decider } => self.logic(cells, to, [a, b], decider),
                Step::Select { to, condition, a, b, goal } => self.select(cells, to, condition, [a, b], goal),
                Step::Reinterpret(lanes) => self.reinterpret(cells, lanes),
                Step::Narrow(lanes) => self.narrow(cells, lanes),
                Step::Hash { to, salt, ref operands } => hash(cells, to, salt, operands),
                Step::Effect(_) | Step::Write { .. } if cells[Lanes::IS_HELPER.at as usize].bits != 0 => {}
                Step::Effect(at) => {
                    let (all, effect) = (self.world.effects, cells[at as usize]);
                    self.world.effects = Cell { bits: mix(all.bits ^ effect.bits), ..all.joined(effect, false) };
                }
                Step::Offset { to, base, offset } => {
                    let base = cells[base as usize];
                    cells[to as usize] = Cell { bits: base.bits.wrapping_add(offset), ..base };
                }
                Step::Index { to, base, index, stride, length } => {
                    cells[to as usize] =
                        self.index(cells[base as usize], cells[index.cell(0)], index.format, stride, length);
                }
                Step::Load { to, pointer, frame } => self.load(cells, to, cells[pointer as usize], frame),
                Step::Store { pointer, from, frame } => self.store(cells, cells[pointer as usize], from, frame)?,
                Step::Read { to, pointer, ref fields } => self.read(cells, to, cells[pointer as usize], fields),
                Step::Write { pointer, from, ref fields } => {
                    self.write(cells, cells[pointer as usize], from, fields)?
                }
                Step::ArrayLength { to, pointer, stride } => {
                    let pointer = cells[pointer as usize];
                    self.world.touch(pointer.bits);
                    let bytes = self.world.bytes_from(pointer.bits).unwrap_or(Cell::new(u64::from(stride) * 4));
                    let length = (bytes.bits / u64::from(stride)) & Format::U32.mask();
                    cells[to as usize] = Cell { bits: length, ..bytes.joined(pointer, false) };
                }
                Step::Image(ref access) => self.image(cells, access),
                Step::Interpolate { to, pointer, point } => self.interpolate(cells, to, cells[pointer as usize], point),
                Step::Rejoin if !code.needs_reconvergence => {}
                Step::Rejoin | Step::Group(_) => {
                    position.push(next - 1);
                    return Ok(State::Waiting);
                }
                Step::Jump(label) => next = start(label),
                Step::Branch { condition, labels, goal } => {
                    let condition = self.condition(cells[condition as usize])?;
                    self.world.trace.decide(goal, condition);
                    next = start(labels[usize::from(condition.bits != 0)]);
                }
                Step::Switch { selector, ref cases, default, goal } => {
                    let value = self.condition(cells[selector.cell(0)])?;
                    next = start(self.switch(value, selector.format, cases, goal).unwrap_or(default));
                }
                Step::Call(_) if position.len() > MOST_CALLS => return Err((Cause::Endless, Origin::NONE)),
                Step::Call(label) => {
                    position.push(next - 1);
                    next = start(label);
                }
                Step::Return => match position.pop() {
                    Some(call) => next = call + 1,
                    None => return Ok(State::Returned),
                },
                Step::Discard => return Ok(State::Discarded),
                Step::Unreachable => return Err((Cause::Unreachable, self.last_condition)),
                Step::EmitVertex { stream } => self.emit_vertex(cells, stream),
                Step::EndPrimitive { stream } => self.emissions.push(Emission { stream, vertex: None }),
                Step::SetCounts { counts, ends } => {
                    self.counts =
                        cells[counts.range()].iter().map(|&it| self.condition(it)).collect::<Result<_, _>>()?;
                    if ends {
                        return Ok(State::Returned);
                    }
                }
            }
        }
    }

    fn condition(&mut self, value: Cell) -> Result<Cell, (Cause, Origin)> {
        self.world.trace.acts_on_taint |= value.is_tainted;
        self.last_condition = value.origin.or(self.last_condition, false);
        if value.undefined { Err((Cause::UndefinedBranch, value.origin)) } else { Ok(value) }
    }

    fn switch(&mut self, value: Cell, format: Format, cases: &[(u64, Label)], first_goal: Goal) -> Option<Label> {
        let trace = &mut self.world.trace;
        let chosen = cases.iter().position(|case| case.0 == value.bits);
        trace.meet(first_goal + chosen.unwrap_or(cases.len()) as u32);
        let beyond = cases.iter().map(|case| case.0).max().unwrap_or(0).wrapping_add(1) & format.mask();
        for (goal, wanted) in (first_goal as usize..).zip(cases.iter().map(|case| case.0).chain([beyond])) {
            if !trace.goals[goal].is_met && trace.goals[goal].obstacle == Origin::NONE {
                let comparison = Comparison { operands: [value, Cell::new(wanted)], format, accepts: order::EQUAL };
                trace.goals[goal].obstacle = trace.note(comparison);
            }
        }
        chosen.map(|index| cases[index].1)
    }

    /// A pointer that is out of range is undefined. Only an access through it counts.
    fn index(&mut self, base: Cell, index: Cell, format: Format, stride: u64, length: Length) -> Cell {
        self.world.trace.acts_on_taint |= index.is_tainted;
        let at = format.signed(index.bits) as u64;
        let fits = match length {
            Length::Fixed(length) => at < length.into(),
            Length::Runtime => {
                at < self.world.bytes_from(base.bits).map_or(ADDRESSED_LENGTH, |it| it.bits / stride.max(1))
            }
            Length::Unbounded => true,
        };
        if base.undefined {
            return base;
        }
        Cell { bits: base.bits.wrapping_add(at.wrapping_mul(stride)), undefined: index.undefined || !fits, ..index }
    }

    fn load_astray(&mut self, to: &mut [Cell], pointer: Cell) {
        if !self.may_race {
            self.world.trace.stray_load.get_or_insert((self.code.stage, pointer.origin));
        }
        to.fill(Cell { origin: pointer.origin, ..Cell::UNDEFINED });
    }

    fn load(&mut self, cells: &mut [Cell], to: Lanes, pointer: Cell, frame: Frame) {
        let from = pointer.bits as usize..(pointer.bits as usize).saturating_add(to.count as usize);
        match frame {
            _ if pointer.undefined => self.load_astray(&mut cells[to.range()], pointer),
            Frame::Own if from.end <= cells.len() => cells.copy_within(from, to.at as usize),
            Frame::Shared if from.end <= self.shared.len() => cells[to.range()].copy_from_slice(&self.shared[from]),
            _ => self.load_astray(&mut cells[to.range()], pointer),
        }
    }

    fn store(&mut self, cells: &mut [Cell], pointer: Cell, from: Lanes, frame: Frame) -> Result<(), (Cause, Origin)> {
        let to = pointer.bits as usize..(pointer.bits as usize).saturating_add(from.count as usize);
        match frame {
            Frame::Own if !pointer.undefined && to.end <= cells.len() => cells.copy_within(from.range(), to.start),
            Frame::Shared if !pointer.undefined && to.end <= self.shared.len() => {
                self.shared[to].copy_from_slice(&cells[from.range()]);
            }
            _ => return Err((Cause::StoreOutOfRange, pointer.origin)),
        }
        Ok(())
    }

    fn read(&mut self, cells: &mut [Cell], to: u32, pointer: Cell, fields: &[(u32, Format)]) {
        let to = &mut cells[to as usize..][..fields.len()];
        if pointer.undefined {
            return self.load_astray(to, pointer);
        }
        let world = &mut *self.world;
        world.touch(pointer.bits);
        world.trace.acts_on_taint |= pointer.is_tainted;
        world.trace.work += fields.len() as u64;
        for (cell, &(offset, format)) in to.iter_mut().zip(fields) {
            *cell = world.trace.memory.read(world.inputs, pointer.bits.wrapping_add(offset.into()), format);
        }
    }

    fn write(
        &mut self,
        cells: &[Cell],
        pointer: Cell,
        from: u32,
        fields: &[(u32, Format)],
    ) -> Result<(), (Cause, Origin)> {
        if pointer.undefined {
            return Err((Cause::StoreOutOfRange, pointer.origin));
        }
        self.world.touch(pointer.bits);
        self.world.trace.work += 8 * fields.len() as u64;
        for (&cell, &(offset, format)) in cells[from as usize..].iter().zip(fields) {
            self.world.trace.acts_on_taint |= cell.is_tainted || pointer.is_tainted;
            self.world.trace.memory.write(
                pointer.bits.wrapping_add(offset.into()),
                format.with_class(format.class),
                cell,
            );
        }
        Ok(())
    }

    fn interpolate(&mut self, cells: &mut [Cell], to: Lanes, pointer: Cell, point: SamplePoint) {
        let Some(fragments) = self.fragments else { return cells[to.range()].fill(Cell::UNDEFINED) };
        if pointer.undefined {
            return self.load_astray(&mut cells[to.range()], pointer);
        }
        let offset = match point {
            SamplePoint::Centroid => Some(fragments.quad.centroid),
            SamplePoint::Sample(sample) => {
                let sample = cells[sample.cell(0)];
                if sample.undefined { None } else { Some(fragments.quad.sample_offset(sample.bits as usize)) }
            }
            SamplePoint::Offset(offset) => match [0, 1].map(|axis| cells[offset.cell(axis)]) {
                [x, y] if x.undefined || y.undefined => None,
                both => Some(both.map(|cell| offset.format.decode(cell.bits).clamp(-0.5, 0.5))),
            },
        };
        let fragment = cells[Lanes::SUBGROUP_LANE.at as usize].bits as usize;
        for (cell, address) in cells[to.range()].iter_mut().zip(pointer.bits as u32..) {
            let port = self.code.inputs.iter().position(|port| port.at == address);
            *cell = match port.zip(offset) {
                Some((port, offset)) => fragments.input(port, fragment, offset, &mut self.world.conditions.rounding),
                None => Cell::UNDEFINED,
            };
        }
    }

    fn emit_vertex(&mut self, cells: &mut [Cell], stream: u32) {
        if self.code.stage == Stage::Geometry {
            let outputs = self.code.outputs.iter();
            let vertex = outputs.map(|port| std::mem::replace(&mut cells[port.at as usize], Cell::UNDEFINED)).collect();
            self.world.trace.work += self.code.outputs.len() as u64;
            self.emissions.push(Emission { stream, vertex: Some(vertex) });
        }
    }
}

/// Floats come out from 0 to 1 and integers from 0 to 3, so that the code after them does what it usually does.
fn hash(cells: &mut [Cell], to: Lanes, salt: u32, operands: &[Lanes]) {
    let mut sum = Cell::new(salt.into());
    for &cell in operands.iter().flat_map(|operand| &cells[operand.range()]) {
        sum = Cell { bits: mix(sum.bits ^ cell.bits), ..sum.joined(cell, false) };
    }
    for cell in &mut cells[to.range()] {
        sum.bits = mix(sum.bits);
        let bits = match to.format.class {
            Class::Float => to.format.encode((sum.bits >> 11) as f64 / (1_u64 << 53) as f64),
            Class::Bool => sum.bits & 1,
            Class::Signed | Class::Unsigned => sum.bits & 3,
            Class::Address => sum.bits,
        };
        *cell = Cell { bits, ..sum };
    }
}
