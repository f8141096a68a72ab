//! The text of a function's body.

use std::fmt::{Display, Write};

use stagelink::ir::{Block, Decoration, Func, Id, Module, Op, ScalarKind, StorageClass};

use super::Writer;
use super::flow::{self, Case, Condition, Node};
use super::memory::Place;
use super::operations::{is_simple, no_such_operation};
use super::scopes::{Scopes, Uses, edge_values, is_path};
use super::usage::{is_debug_information, root_and_path};
use super::values::call;
use crate::error::{Error, Result};

/// A longer expression gets a name even if it has one use.
const LONGEST_NESTED: usize = 64;

/// An expression without the parentheses around all of it.
fn bare(text: &str) -> &str {
    let Some(inside) = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) else { return text };
    let mut depth = 0;
    let stays_open = inside.bytes().all(|letter| {
        depth += i32::from(letter == b'(') - i32::from(letter == b')');
        depth >= 0
    });
    if stays_open { inside } else { text }
}

/// Browsers warn of a statement behind such ones.
fn always_returns(module: &Module, nodes: &[Node]) -> bool {
    match nodes.last() {
        Some(&Node::Exit(inst)) => matches!(module.op(inst), Op::Return | Op::ReturnValue),
        Some(Node::If(_, then, otherwise)) => always_returns(module, then) && always_returns(module, otherwise),
        Some(&Node::Loop { header, .. }) => module.merge_block(header).is_some_and(|it| module.preds(it).is_empty()),
        _ => false,
    }
}

impl Writer<'_> {
    /// Writes the statements of a function. `exit` is the one that returns from it without a value of SPIR-V's.
    pub(super) fn function_body(&mut self, func: Func, exit: String) -> Result<()> {
        let module = self.module;
        let nodes = flow::tree(module, func, &mut self.names)?;
        self.body.scopes = Scopes::new(module, &nodes);
        self.body.exit = exit;
        let blocks = module.blocks(func);
        let loop_ends: Vec<_> =
            blocks.iter().filter_map(|&it| module.continue_target(it).and(module.merge_block(it))).collect();
        if self.body.is_entry {
            self.body.after_loops =
                blocks.iter().rev().copied().take_while(|block| !loop_ends.contains(block)).collect();
            self.body.after_loops.extend(blocks.iter().rfind(|block| loop_ends.contains(block)));
        }
        self.statements(&nodes)?;
        if !always_returns(module, &nodes) {
            self.line(self.body.exit.clone());
        }
        Ok(())
    }

    pub(super) fn line(&mut self, text: impl Display) {
        _ = writeln!(self.body.code, "{:1$}{text}", "", 4 * (self.body.depth + 1));
    }

    pub(super) fn assign(&mut self, target: &str, value: &str) {
        self.line(format_args!("{target} = {};", bare(value)));
    }

    /// Declares a name for a value with `let` or `var`.
    pub(super) fn temporary(&mut self, keyword: &str, value: &str) -> String {
        let name = self.names.numbered("v");
        self.assign(&format!("{keyword} {name}"), value);
        name
    }

    /// Declares a variable at the start of the function.
    pub(super) fn local(&mut self, name: String, ty: Id, initializer: Option<Id>) -> Result<String> {
        let declared = match initializer {
            Some(value) => format!(" = {}", self.value(value)?),
            None => format!(": {}", self.ty(ty)?),
        };
        _ = writeln!(self.body.variables, "    var {name}{declared};");
        Ok(name)
    }

    fn nested(&mut self, nodes: &[Node]) -> Result<()> {
        self.body.depth += 1;
        self.statements(nodes)?;
        self.body.depth -= 1;
        Ok(())
    }

    fn statements(&mut self, nodes: &[Node]) -> Result<()> {
        for node in nodes {
            match node {
                Node::Code(block) => self.code(*block)?,
                &Node::Edge(from, to) => {
                    for (phi, value) in edge_values(self.module, from, to) {
                        let (target, value) = (self.incoming(phi)?, self.value(value)?);
                        self.assign(&target, &value);
                    }
                }
                Node::If(condition, then, otherwise) => {
                    let (holds, then, otherwise) =
                        if then.is_empty() { (false, otherwise, then) } else { (true, then, otherwise) };
                    let condition = self.condition(condition, holds)?;
                    self.line(format_args!("if {condition} {{"));
                    self.nested(then)?;
                    if !otherwise.is_empty() {
                        self.line("} else {");
                        self.nested(otherwise)?;
                    }
                    self.line("}");
                }
                Node::Switch(selector, cases) => self.switch(*selector, cases)?,
                Node::Loop { header, body, continuing } => {
                    self.line("loop {");
                    self.nested(&[Node::Code(*header)])?;
                    self.nested(body)?;
                    if !continuing.is_empty() {
                        self.body.depth += 1;
                        self.line("continuing {");
                        let was_continuing = std::mem::replace(&mut self.body.is_continuing, true);
                        self.nested(continuing)?;
                        self.body.is_continuing = was_continuing;
                        self.line("}");
                        self.body.depth -= 1;
                    }
                    self.line("}");
                }
                Node::BreakIf(condition) => {
                    let condition = self.condition(condition, true)?;
                    self.line(format_args!("break if {condition};"));
                }
                Node::Break => self.line("break;"),
                Node::Continue => self.line("continue;"),
                Node::Exit(inst) => self.exit(*inst)?,
                Node::Line(text) => self.line(text),
            }
        }
        Ok(())
    }

    fn condition(&mut self, condition: &Condition, holds: bool) -> Result<String> {
        let (text, is_true) = match condition {
            Condition::Value(value, is_true) => (self.value(*value)?, *is_true),
            Condition::Text(text) => (format!("({text})"), true),
        };
        Ok(if is_true == holds { bare(&text).to_owned() } else { format!("!{text}") })
    }

    fn switch(&mut self, selector: Option<Id>, cases: &[Case]) -> Result<()> {
        let selector = selector.map_or(Ok("0u".to_owned()), |selector| self.integers(selector, ScalarKind::Uint))?;
        self.line(format_args!("switch {} {{", bare(&selector)));
        self.body.depth += 1;
        for case in cases {
            let selectors =
                case.selectors.iter().map(|it| it.map_or("default".to_owned(), |value| format!("{value}u")));
            self.line(format_args!("case {} {{", selectors.collect::<Vec<_>>().join(", ")));
            self.nested(&case.body)?;
            self.line("}");
        }
        self.body.depth -= 1;
        self.line("}");
        Ok(())
    }

    fn exit(&mut self, inst: Id) -> Result<()> {
        match self.module.op(inst) {
            Op::ReturnValue => {
                let value = self.value(self.module.arg(inst, 0))?;
                self.line(format_args!("return {};", bare(&value)));
            }
            Op::Kill | Op::TerminateInvocation => {
                self.line("discard;");
                // The invocation goes on as a helper, for its neighbours' derivatives, unless a loop could then trap it.
                if !self.body.after_loops.contains(&self.module.block_of(inst)) && !self.body.is_continuing {
                    self.line(self.body.exit.clone());
                }
            }
            Op::Return => self.line(self.body.exit.clone()),
            Op::Unreachable => {}
            op => return Err(no_such_operation(op)),
        }
        Ok(())
    }

    /// The variable that the edges into a phi's block assign.
    fn incoming(&mut self, phi: Id) -> Result<String> {
        if let Some(name) = self.body.incoming.get(&phi) {
            return Ok(name.clone());
        }
        let name = self.names.numbered("v");
        self.body.incoming.insert(phi, name.clone());
        self.local(name, self.module.ty(phi), None)
    }

    fn code(&mut self, block: Block) -> Result<()> {
        let module = self.module;
        for inst in module.insts(block) {
            if inst == module.terminator(block) || is_path(module, inst) || is_debug_information(module, inst) {
                continue;
            }
            let name = match module.op(inst) {
                Op::Variable => {
                    let name = self.name_for(inst, "v");
                    self.local(name, self.pointee(inst), module.args(inst).next())?
                }
                // A back edge assigns the variable while the old value is still needed, so a loop's phi is a copy of it.
                Op::Phi if module.continue_target(block).is_none() => self.incoming(inst)?,
                _ => match self.instruction(inst)? {
                    Some(text) => self.bind(inst, text)?,
                    None => continue,
                },
            };
            self.body.values.insert(inst, name);
        }
        Ok(())
    }

    /// What stands for a result at its uses.
    fn bind(&mut self, inst: Id, text: String) -> Result<String> {
        if self.body.scopes.escaping.contains(&inst) {
            let name = self.names.numbered("v");
            self.assign(&name, &text);
            return self.local(name, self.module.ty(inst), None);
        }
        let is_name = text.bytes().all(|letter| letter.is_ascii_alphanumeric() || letter == b'_');
        let is_nested = is_name || self.body.scopes.uses(inst) != Uses::Other && text.len() <= LONGEST_NESTED;
        Ok(if is_nested && self.may_run_later(inst) { text } else { self.temporary("let", &text) })
    }

    fn may_run_later(&self, inst: Id) -> bool {
        let module = self.module;
        let Some(load) = module.as_load(inst) else {
            return is_simple(module.op(inst)) && !is_derivative(module.op(inst));
        };
        let variable = root_and_path(module, load.pointer).0;
        match module.storage_class(variable) {
            Some(StorageClass::Input | StorageClass::PushConstant) => true,
            Some(StorageClass::Uniform) => module.decoration(self.pointee(variable), Decoration::Block).is_some(),
            _ => false,
        }
    }

    /// Writes the statements that an instruction takes, and returns the expression for its result if it has one.
    fn instruction(&mut self, inst: Id) -> Result<Option<String>> {
        let (module, op, ty) = (self.module, self.module.op(inst), self.module.ty(inst));
        if is_derivative(op) {
            self.body.unchecked_rules.insert("derivative_uniformity");
        }
        if let Some(load) = module.as_load(inst) {
            return self.load(load.pointer).map(Some);
        } else if let Some(store) = module.as_store(inst) {
            let value = self.value(store.value)?;
            return self.store(store.pointer, value).and(Ok(None));
        } else if let Some(copy) = module.as_copy_memory(inst) {
            let value = self.load(copy.source)?;
            return self.store(copy.target, value).and(Ok(None));
        } else if let Some(callee) = module.callee(inst) {
            return self.call(inst, callee);
        }
        Ok(Some(match op {
            Op::Phi => self.incoming(inst)?,
            Op::ArrayLength => self.array_length(inst)?,
            Op::Modf | Op::Frexp => {
                let [value, pointer] = module.operands(inst);
                let value = self.run_time_value(value)?;
                let [fraction, second] = self.split_float(op == Op::Frexp, &value, self.pointee(pointer))?;
                self.store(pointer, second)?;
                fraction
            }
            Op::DemoteToHelperInvocation => {
                self.line("discard;");
                return Ok(None);
            }
            Op::ControlBarrier | Op::MemoryBarrier => return self.barrier(inst).and(Ok(None)),
            _ if op.name().starts_with("Image") && !op.name().contains("Sparse") => return self.image_operation(inst),
            _ if op.name().starts_with("Atomic") => return self.atomic(inst),
            _ if op.name().starts_with("GroupNonUniform") => self.subgroup_operation(inst)?,
            _ if !op.has_result()
                || module.args(inst).any(|arg| is_path(module, arg) || module.storage_class(arg).is_some()) =>
            {
                return Err(no_such_operation(op));
            }
            _ => self.operation(op, ty, &module.args(inst).collect::<Vec<_>>(), module.literals(inst))?,
        }))
    }

    fn call(&mut self, inst: Id, callee: Func) -> Result<Option<String>> {
        let mut arguments = Vec::new();
        for argument in self.module.args(inst).skip(1) {
            arguments.push(match self.module.storage_class(argument).map(|_| self.place(argument)).transpose()? {
                None => self.value(argument)?,
                Some(Place::Reference(reference)) => format!("&{reference}"),
                Some(_) => return Err(Error::inexpressible("a pointer into a buffer as an argument")),
            });
        }
        let text = call(&self.callees[&callee].name, &arguments)?;
        if self.module.op(self.module.ty(inst)) != Op::TypeVoid {
            return Ok(Some(text));
        }
        self.line(format_args!("{text};"));
        Ok(None)
    }
}

fn is_derivative(op: Op) -> bool {
    let name = op.name();
    name.starts_with("DPd") || name.starts_with("Fwidth") || name.ends_with("ImplicitLod")
}
