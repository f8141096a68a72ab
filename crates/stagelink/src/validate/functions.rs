//! Checks functions: their signatures, where each value may be used, and the call graph.

use super::flow::Flow;
use super::operation::Operation;
use super::{Checked, Checker, Home, ensure, within_limit};
use crate::analysis::Dominance;
use crate::ir::{Block, Effect, Flags, Func, Function, Id, Module, Op, Position, Table};

const MOST_LOCAL_VARIABLES: usize = 524_287;

/// The function that is being checked.
struct Scope<'a> {
    module: &'a Module,
    home: Home,
    entry: Block,
    returned: Id,
    /// A function of one block needs none.
    dominance: Option<Dominance>,
}

impl Checker {
    pub(super) fn functions(&mut self, module: &Module) -> Checked {
        let mut flow = Flow::new(module);
        let mut calls = Vec::new();
        let mut room = vec![Id::NONE; 16];
        for func in module.each_function() {
            flow.check(module, func)?;
            let function = module.function(func);
            let scope = Scope {
                module,
                home: Home(func.0 + 1),
                entry: module.entry_block(func),
                returned: module.ty(function.id),
                dominance: (function.blocks.len() > 1).then(|| Dominance::new(module, func)),
            };
            self.signature(&scope, function)?;
            self.body(&scope, func, &mut calls, &mut room)?;
            function.blocks.iter().try_for_each(|&block| self.phis(&scope, block))?;
        }
        call_graph(module, &calls)
    }

    fn signature(&mut self, scope: &Scope<'_>, function: &Function) -> Checked {
        let (module, id) = (scope.module, function.id);
        let parts = [id].into_iter().chain(function.params.iter().copied());
        let ty = module.args(id).next().unwrap_or(Id::NONE);
        let fits = module.op(ty) == Op::TypeFunction && module.args(ty).eq(parts.clone().map(|part| module.ty(part)));
        ensure(fits, id, "the return type and parameters do not match the function's type")?;
        function.params.iter().for_each(|&param| self.homes[param] = scope.home);
        parts.into_iter().try_for_each(|part| self.attributes(module, part, Position::NONE))
    }

    /// `room` is for the operands of an instruction and their types.
    fn body(&mut self, scope: &Scope<'_>, func: Func, calls: &mut Vec<(Func, Func)>, room: &mut Vec<Id>) -> Checked {
        let module = scope.module;
        let mut position = Position::NONE;
        let mut variables = 0;
        for &block in module.blocks(func) {
            let mut leads = true;
            for inst in module.insts(block) {
                let op = module.op(inst);
                self.attributes(module, inst, std::mem::replace(&mut position, module.position(inst)))?;
                if op == Op::Phi || op.is_variable() {
                    let rule = "variables must open the first block, and phis any other";
                    ensure(leads && (op == Op::Phi) != (block == scope.entry), inst, rule)?;
                    if op != Op::Phi {
                        let is_global = module.args(inst).all(|arg| self.homes[arg] == Home::GLOBAL);
                        ensure(is_global, inst, "the initializer is not a constant")?;
                        self.variable(module, inst, true)?;
                        variables += 1;
                    }
                } else {
                    leads = false;
                    // Each of these arms is compiled for its own operation, and they are most of unoptimized code.
                    match (op, module.arg_count(inst)) {
                        (Op::Load, 1) => self.operation(scope, inst, Op::Load, &mut [Id::NONE; 2])?,
                        (Op::Store, 2) => self.operation(scope, inst, Op::Store, &mut [Id::NONE; 4])?,
                        (Op::CompositeExtract, 1) => {
                            self.operation(scope, inst, Op::CompositeExtract, &mut [Id::NONE; 2])?
                        }
                        (_, count) => {
                            ensure(
                                !op.is_terminator() || module.next(inst).is_none(),
                                inst,
                                "a terminator is not last",
                            )?;
                            if room.len() < 2 * count {
                                room.resize(2 * count, Id::NONE);
                            }
                            self.operation(scope, inst, op, &mut room[..2 * count])?;
                            if op.effect() == Effect::Immovable {
                                let callees = room[..count].iter().filter(|&&arg| module.op(arg) == Op::Function);
                                calls.extend(callees.map(|&callee| (func, module.func_of(callee))));
                            }
                        }
                    }
                }
                self.homes[inst] = scope.home;
            }
        }
        let function = module.function(func).id;
        within_limit(variables, MOST_LOCAL_VARIABLES, function, "a function has more than 524,287 variables")
    }

    /// `room` has two places for each operand. The first half is left holding them.
    #[inline(always)]
    fn operation(&self, scope: &Scope<'_>, inst: Id, op: Op, room: &mut [Id]) -> Checked {
        let (module, Checker { shapes, twins, .. }) = (scope.module, self);
        let (args, types) = room.split_at_mut(room.len() / 2);
        self.operands(scope, inst, args, types)?;
        let (ty, literals) = (module.ty(inst), module.literals(inst));
        Operation { module, shapes, twins, inst, op, ty, args, types, literals }.check(scope.returned)
    }

    /// Checks that each operand can be used here, and lists them with their types.
    #[inline(always)]
    fn operands(&self, scope: &Scope<'_>, inst: Id, args: &mut [Id], types: &mut [Id]) -> Checked {
        let module = scope.module;
        for ((listed, ty), arg) in args.iter_mut().zip(types).zip(module.args(inst)) {
            let home = self.homes[arg];
            if home != Home::GLOBAL && !(home == scope.home && scope.reaches(arg, module.block_of(inst))) {
                self.excuse(module, inst, arg)?;
            }
            *listed = arg;
            *ty = if is_value(module, arg) { module.ty(arg) } else { Id::NONE };
        }
        Ok(())
    }

    /// Only debug information may use what is not available.
    #[cold]
    fn excuse(&self, module: &Module, inst: Id, arg: Id) -> Checked {
        if module.is_removed(arg) {
            return ensure(module.op(inst).effect() == Effect::Debug, inst, "an operand has been removed");
        }
        let looks_ahead = module.flags(inst).has(Flags::FORWARD_REFERENCES);
        ensure(looks_ahead && module.op(arg).is_opaque_extended(), inst, "an operand does not dominate this use")
    }

    fn phis(&self, scope: &Scope<'_>, block: Block) -> Checked {
        let module = scope.module;
        for phi in module.phis(block) {
            let preds = module.preds(block);
            ensure(module.arg_count(phi) == preds.len(), phi, "a phi needs one value for each predecessor")?;
            ensure(super::operation::is_data(module, module.ty(phi)), phi, "a phi cannot have this type")?;
            for (value, &pred) in module.args(phi).zip(preds) {
                let never_runs = pred != scope.entry && module.preds(pred).is_empty();
                let is_available = match self.homes[value] {
                    Home::GLOBAL => true,
                    home => home == scope.home && (never_runs || scope.reaches(value, pred)),
                };
                ensure(is_available, phi, "a value does not dominate the predecessor that it comes from")?;
                ensure(
                    is_value(module, value) && module.ty(value) == module.ty(phi),
                    phi,
                    "a value does not have the type of the phi",
                )?;
            }
        }
        Ok(())
    }
}

/// A function has the type that it returns, and a register the type that it holds.
#[inline(always)]
fn is_value(module: &Module, id: Id) -> bool {
    !matches!(module.op(id), Op::Function | Op::Register | Op::RegisterArray)
}

impl Scope<'_> {
    /// Whether a value of this function dominates the end of a block.
    #[inline(always)]
    fn reaches(&self, value: Id, block: Block) -> bool {
        let home = self.module.block_of(value);
        home == block
            || home == self.entry
            || home == Block::NONE
            || self.dominance.as_ref().is_some_and(|dominance| dominance.dominates(home, block))
    }
}

/// Checks that no entry point is called or leads to recursion. `calls` is sorted by caller.
fn call_graph(module: &Module, calls: &[(Func, Func)]) -> Checked {
    #[derive(Clone, Copy, PartialEq, Eq)]
    enum State {
        New,
        Open,
        Done,
        Entry,
    }
    if calls.is_empty() {
        return Ok(());
    }
    let calls_of = |func: Func| {
        let rest = &calls[calls.partition_point(|call| call.0 < func)..];
        rest.iter().take_while(move |call| call.0 == func)
    };
    let mut states = Table::new(0, State::New);
    let mut stack = Vec::new();
    for entry in &module.entries {
        if std::mem::replace(&mut states[entry.func], State::Entry) == State::New {
            stack.push((entry.func, calls_of(entry.func)));
        }
    }
    while let Some((func, rest)) = stack.last_mut() {
        let Some(&(_, callee)) = rest.next() else {
            if states[*func] == State::Open {
                states[*func] = State::Done;
            }
            stack.pop();
            continue;
        };
        let id = module.function(callee).id;
        ensure(states[callee] != State::Entry, id, "an entry point is called")?;
        ensure(states[callee] != State::Open, id, "a function calls itself, directly or not")?;
        if states[callee] == State::New {
            states[callee] = State::Open;
            stack.push((callee, calls_of(callee)));
        }
    }
    Ok(())
}
