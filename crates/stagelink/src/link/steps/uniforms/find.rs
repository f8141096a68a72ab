//! Finds what one fixed uniform of the options means in a pipeline, and reads its value.

use super::block::{Block, Part, Path};
use crate::ir::{Id, Op, ScalarKind};
use crate::link::Uniform;
use crate::link::ids::ShaderId;
use crate::link::names::{numeric_name, some_of};
use crate::link::stage::Stages;
use crate::link::steps::specialize::parse;
use crate::report::{FixedScalar, FixedUniform, UniformSource};
use crate::semantics::bindings::contradict;
use crate::{Error, ErrorKind};

/// One scalar of one shader's variable, and its value.
pub(super) struct Fix {
    pub shader: ShaderId,
    pub variable: Id,
    pub path: Path,
    pub bits: u64,
}

pub(super) fn resolve(
    stages: &Stages,
    shaders: &[ShaderId],
    given: &Uniform,
) -> Result<(FixedUniform, Vec<Fix>), Error> {
    let fail = |problem: String| Error::new(ErrorKind::Options, format!("uniform {}: {problem}", given.name));
    let mut blocks = Vec::new();
    for &shader in shaders {
        let module = stages.get(shader).0;
        blocks.extend(module.global_variables().filter_map(|variable| Some((shader, Block::of(module, variable)?))));
    }
    let address = address(&given.name);
    let mut found: Vec<(Block<'_>, FixedUniform)> = Vec::new();
    let mut fixes = Vec::new();
    for &(shader, block) in &blocks {
        let parts = match address {
            Some((source, offset)) if source == block.source => block.starting_at(offset),
            Some(_) => continue,
            None => block.named(&given.name).into_iter().collect(),
        };
        if parts.is_empty() {
            continue;
        }
        let (part, values) = read_value(&block, parts, &given.value).map_err(fail)?;
        let mut scalars = Vec::new();
        for (path, bits) in part.scalars.into_iter().zip(values) {
            let offset = block.offset_of(&path).ok_or_else(|| fail("its block has no layout".into()))?;
            scalars.push(FixedScalar { offset, bytes: bits.to_le_bytes()[..block.bytes(&path) as usize].to_vec() });
            fixes.push(Fix { shader, variable: block.variable, path, bits });
        }
        found.push((block, FixedUniform { name: given.name.clone(), source: block.source, scalars }));
    }

    let Some((model, uniform)) = found.first() else {
        let names = blocks.iter().flat_map(|(_, block)| block.member_names());
        return Err(fail(match address {
            Some(_) => "no number of a uniform block starts there".into(),
            None => format!("the pipeline has none of that name; its uniforms: {}", some_of(names, &given.name)),
        }));
    };
    if let Some((_, other)) = found.iter().find(|(_, other)| other != uniform) {
        let place = |it: &FixedUniform| format!("{}:{}", it.source, it.scalars[0].offset);
        return Err(fail(match address {
            Some(_) => "the stages declare different things there; give its name".into(),
            None => format!(
                "there is one at {} and one at {}; give the block's name too, or the place",
                place(uniform),
                place(other)
            ),
        }));
    }

    // A stage that has other names for the same buffer, or none, gets the value too.
    for &(shader, block) in blocks.iter().filter(|(_, block)| block.source == uniform.source) {
        let is_found = fixes.iter().any(|fix| (fix.shader, fix.variable) == (shader, block.variable));
        if is_found || contradict((model.module, model.variable), (block.module, block.variable)) {
            continue;
        }
        for scalar in &uniform.scalars {
            let bits = scalar.bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let path = block.scalar_at(scalar.offset).filter(|path| block.module.can_compute_with(block.scalar(path)));
            fixes.extend(path.map(|path| Fix { shader, variable: block.variable, path, bits }));
        }
    }
    Ok((uniform.clone(), fixes))
}

/// Reads `SET:BINDING:OFFSET` or `push:OFFSET`.
fn address(name: &str) -> Option<(UniformSource, u32)> {
    let (source, offset) = name.rsplit_once(':')?;
    let source = match source.split_once(':') {
        Some((set, binding)) => UniformSource::Binding { set: set.parse().ok()?, binding: binding.parse().ok()? },
        None if source == "push" => UniformSource::PushConstants,
        None => return None,
    };
    Some((source, offset.parse().ok()?))
}

/// Takes the part that has as many scalars as the text has numbers, and gives the bits of each.
fn read_value(block: &Block<'_>, mut parts: Vec<Part>, text: &str) -> Result<(Part, Vec<u64>), String> {
    let module = block.module;
    let mut numbers: Vec<&str> = text.split(',').map(str::trim).collect();
    let is_identity = numbers == ["identity"];
    let fits = |part: &Part| {
        if is_identity { module.op(part.ty) == Op::TypeMatrix } else { part.scalars.len() == numbers.len() }
    };
    let Some(position) = parts.iter().position(fits) else {
        let takes = |part: &Part| format!("{}, which takes {}", block.describe(part), part.scalars.len());
        let given = if is_identity { "a matrix".into() } else { format!("{} numbers", numbers.len()) };
        return Err(format!(
            "the value is {given}, but it is {}",
            parts.iter().map(takes).collect::<Vec<_>>().join(", or ")
        ));
    };
    let part = parts.swap_remove(position);
    if is_identity {
        let is_diagonal = |path: &Path| matches!(path[..], [.., column, row] if column == row);
        numbers = part.scalars.iter().map(|path| if is_diagonal(path) { "1" } else { "0" }).collect();
    }
    let read = |(path, number): (&Path, &str)| {
        let scalar = block.scalar(path);
        let name = numeric_name(scalar, 1);
        if !module.can_compute_with(scalar) {
            return Err(format!("a module that can only load a {name} cannot hold a constant of that type"));
        }
        // A bool in a buffer is an unsigned integer.
        let number = match (number, scalar.kind) {
            ("false", ScalarKind::Uint) => "0",
            ("true", ScalarKind::Uint) => "1",
            _ => number,
        };
        Ok(parse(scalar, number).ok_or_else(|| format!("{number:?} is no value of type {name}"))? & scalar.mask())
    };
    let values = part.scalars.iter().zip(numbers).map(read).collect::<Result<_, _>>()?;
    Ok((part, values))
}
