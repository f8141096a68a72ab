//! Operands: constants, overrides and the results of earlier instructions.
//!
//! WGSL evaluates constant expressions when it compiles, and refuses `1 / 0` or an index past the end even where no
//! invocation gets there. A constant that could take part in such an error is read from a variable instead.

use std::fmt::Write;

use stagelink::ErrorKind;
use stagelink::ir::{Decoration, Id, Op, Scalar, ScalarKind};

use super::Writer;
use crate::error::{Error, Result};

/// Constants and copies of nested composites can be exponentially longer as text than as SPIR-V.
const LONGEST_EXPRESSION: usize = 1 << 20;
const DEEPEST_CONSTANT: u32 = 100;

/// The number that the bits of a 16- or 32-bit scalar stand for.
pub(super) fn number(scalar: Scalar, bits: u64) -> f64 {
    match (scalar.kind, scalar.bits) {
        (ScalarKind::Float, 16) => half::f16::from_bits(bits as u16).to_f64(),
        (ScalarKind::Float, _) => f32::from_bits(bits as u32).into(),
        (ScalarKind::Int, _) => (bits as i32).into(),
        _ => bits as f64,
    }
}

/// `None` for an infinity or a NaN, which have no literal.
fn literal(scalar: Scalar, bits: u64) -> Option<String> {
    let value = number(scalar, bits);
    // A literal is read as a double first, which must neither round to another float nor lie past the largest.
    let shortest = format!("{:?}", value as f32);
    let is_faithful =
        shortest.parse().is_ok_and(|read: f64| read as f32 == value as f32 && read.abs() <= f32::MAX.into());
    Some(match (scalar.kind, scalar.bits) {
        _ if !value.is_finite() => return None,
        (ScalarKind::Bool, _) => (bits != 0).to_string(),
        (ScalarKind::Float, 16) => format!("{value:?}h"),
        (ScalarKind::Float, _) if is_faithful => shortest + "f",
        (ScalarKind::Float, _) => format!("{value:?}f"),
        (ScalarKind::Int, _) if bits as i32 == i32::MIN => format!("i32({value})"),
        (ScalarKind::Int, _) => format!("{value}i"),
        _ => format!("{value}u"),
    })
}

/// A call, or the construction of a value.
pub(super) fn call(name: &str, arguments: &[String]) -> Result<String> {
    if arguments.iter().map(String::len).sum::<usize>() > LONGEST_EXPRESSION {
        return Err(Error::new(ErrorKind::Limit, "one value would take more than 1 MiB of WGSL"));
    }
    Ok(format!("{name}({})", arguments.join(", ")))
}

impl Writer<'_> {
    /// An expression that needs no parentheses around it.
    pub(super) fn value(&mut self, value: Id) -> Result<String> {
        let (module, ty) = (self.module, self.module.ty(value));
        if let Some(text) = self.body.values.get(&value) {
            return Ok(text.clone());
        }
        if let (Some(scalar), Some(lanes)) = (module.scalar(ty), module.constant_lane_bits(value)) {
            return self.numbers(scalar, &lanes);
        }
        if let Some((op, literals)) = module.specialized_operation(value) {
            if self.body.constant_depth == DEEPEST_CONSTANT {
                return Err(Error::inexpressible(format_args!(
                    "a constant of more than {DEEPEST_CONSTANT} nested operations"
                )));
            }
            self.body.constant_depth += 1;
            let text = self.operation(op, ty, &module.args(value).collect::<Vec<_>>(), literals)?;
            self.body.constant_depth -= 1;
            return call("", &[text]);
        }
        match module.op(value) {
            Op::ConstantNull | Op::Undef => call(&self.ty(ty)?, &[]),
            Op::ConstantComposite | Op::SpecConstantComposite => call(&self.ty(ty)?, &self.values(module.args(value))?),
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => self.override_name(value),
            op => Err(Error::inexpressible(format_args!("the result of Op{} as a value", op.name()))),
        }
    }

    pub(super) fn values(&mut self, values: impl IntoIterator<Item = Id>) -> Result<Vec<String>> {
        values.into_iter().map(|value| self.value(value)).collect()
    }

    /// As [`Writer::value`], but never a constant expression.
    pub(super) fn run_time_value(&mut self, value: Id) -> Result<String> {
        let text = self.value(value)?;
        Ok(if self.module.is_fixed(value) { self.in_variable(text) } else { text })
    }

    /// A value as signed or unsigned integers. Other kinds of value stay as they are.
    pub(super) fn integers(&mut self, value: Id, kind: ScalarKind) -> Result<String> {
        let ty = self.module.ty(value);
        if let (Some(Scalar::I32 | Scalar::U32), Some(lanes)) =
            (self.module.scalar(ty), self.module.constant_lane_bits(value))
        {
            return self.numbers(Scalar::new(kind, 32), &lanes);
        }
        let text = self.value(value)?;
        self.convert(text, ty, self.kind(ty), kind)
    }

    pub(super) fn kind(&self, ty: Id) -> ScalarKind {
        self.module.scalar(ty).map_or(ScalarKind::Float, |scalar| scalar.kind)
    }

    /// Changes the sign of an expression of integers that has as many lanes as `ty`.
    pub(super) fn convert(&mut self, text: String, ty: Id, from: ScalarKind, to: ScalarKind) -> Result<String> {
        match (from, to) {
            (ScalarKind::Int, ScalarKind::Uint) | (ScalarKind::Uint, ScalarKind::Int) => {
                Ok(format!("bitcast<{}>({text})", self.numeric(Scalar::new(to, 32), self.module.lane_count(ty))?))
            }
            _ => Ok(text),
        }
    }

    fn numbers(&mut self, scalar: Scalar, lanes: &[u64]) -> Result<String> {
        let ty = self.numeric(scalar, lanes.len() as u32)?;
        let is_splat = lanes.iter().all(|&bits| bits == lanes[0]);
        let mut parts = Vec::new();
        for &bits in if is_splat { &lanes[..1] } else { lanes } {
            parts.push(literal(scalar, bits).unwrap_or_else(|| {
                let word = self.in_variable(format!("{:#x}u", (number(scalar, bits) as f32).to_bits()));
                if scalar.bits == 16 { format!("f16(bitcast<f32>({word}))") } else { format!("bitcast<f32>({word})") }
            }));
        }
        if lanes.len() == 1 { Ok(parts.remove(0)) } else { call(&ty, &parts) }
    }

    /// A variable of the function that holds a constant. naga would look through a `let`.
    fn in_variable(&mut self, constant: String) -> String {
        if let Some(name) = self.body.constants.get(&constant) {
            return name.clone();
        }
        let name = self.names.numbered("k");
        _ = writeln!(self.body.variables, "    var {name} = {constant};");
        self.body.constants.insert(constant, name.clone());
        name
    }

    /// Declares the override for a specialization constant, unless the source does.
    pub(super) fn override_name(&mut self, constant: Id) -> Result<String> {
        let module = self.module;
        if let (Some(_), Some(name)) = (self.request.source, module.name(constant)) {
            return Ok(name);
        }
        let scalar =
            module.scalar(module.ty(constant)).ok_or_else(|| Error::inexpressible("this specialization constant"))?;
        let ty = self.numeric(scalar, 1)?;
        let bits = module
            .literals(constant)
            .first()
            .map_or((module.op(constant) == Op::SpecConstantTrue).into(), |&word| word.into());
        let default =
            literal(scalar, bits).ok_or_else(|| Error::inexpressible("an override that is infinite or NaN"))?;
        let Some(id) = module.decoration(constant, Decoration::SpecId) else { return Ok(default) };
        match self.overrides.get(&id) {
            Some((name, known)) if *known == default => return Ok(name.clone()),
            Some(_) => return Err(Error::inexpressible(format_args!("two different constants with the id {id}"))),
            None if id > u16::MAX.into() => return Err(Error::inexpressible(format_args!("the constant id {id}"))),
            None => {}
        }
        let name = self.name_for(constant, "o");
        _ = writeln!(self.declarations, "@id({id}) override {name}: {ty} = {default};");
        self.overrides.insert(id, (name.clone(), default));
        Ok(name)
    }
}
