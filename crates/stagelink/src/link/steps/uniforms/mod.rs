//! Fixes uniforms to the values that the caller gives. Declarations and layouts stay.
//!
//! A load through an index that is known only at run time still reads the buffer, so the application goes on supplying
//! the value.

mod block;
mod find;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::block::Path;
use crate::Error;
use crate::ir::{Builder, Id, Keeps, Module, Op};
use crate::link::ids::ShaderId;
use crate::link::request::Pipeline;
use crate::link::sharing::conflict;
use crate::link::stage::Stages;
use crate::report::Report;

/// The bits of each fixed scalar of one variable. The order keeps those of one part together.
type Scalars = BTreeMap<Path, u64>;

/// What is fixed in each shader.
pub(in crate::link) struct Uniforms(FxHashMap<ShaderId, FxHashMap<Id, Scalars>>);

impl Uniforms {
    /// Looks up the uniforms that each pipeline fixes, and says in its report where they lie.
    pub fn find(stages: &Stages, pipelines: &[Pipeline<'_>], reports: &mut [Report]) -> Result<Uniforms, Error> {
        let mut all = FxHashMap::default();
        if pipelines.iter().all(|pipeline| pipeline.options.uniforms.is_empty()) {
            return Ok(Uniforms(all));
        }
        for (index, (pipeline, report)) in pipelines.iter().zip(reports).enumerate() {
            let mut own: FxHashMap<ShaderId, FxHashMap<Id, Scalars>> = FxHashMap::default();
            for given in &pipeline.options.uniforms {
                let (uniform, fixes) =
                    find::resolve(stages, &pipeline.shaders, given).map_err(|error| error.in_pipeline(index))?;
                for fix in fixes {
                    own.entry(fix.shader).or_default().entry(fix.variable).or_default().insert(fix.path, fix.bits);
                }
                report.fixed_uniforms.push(uniform);
            }
            for &shader in &pipeline.shaders {
                let fixed = own.remove(&shader).unwrap_or_default();
                if *all.entry(shader).or_insert_with(|| fixed.clone()) != fixed {
                    return Err(conflict("share this module", "uniform")
                        .in_input(stages[shader].module)
                        .in_pipeline(index));
                }
            }
        }
        Ok(Uniforms(all))
    }

    /// Puts the values in place of the loads whose indices are constant by now.
    pub fn apply(&self, stages: &mut Stages) -> bool {
        let mut changed = false;
        for (shader, variables) in stages.ids().filter_map(|shader| Some((shader, self.0.get(&shader)?))) {
            changed |= stages.edit(shader, |module, shader| {
                // Another entry point may have another buffer there.
                let others = module.entries.iter().filter(|entry| entry.func != shader.func);
                let foreign: Vec<_> = others.flat_map(|entry| module.functions_reached(entry.func)).collect();
                let mut changed = false;
                for func in module.functions_reached(shader.func).into_iter().filter(|func| !foreign.contains(func)) {
                    changed |=
                        module.rewrite_in(func, Keeps::CONTROL_FLOW, |b, inst| fix_load(b, inst, variables)).changed();
                }
                changed
            });
        }
        changed
    }
}

fn fix_load(b: &mut Builder<'_>, inst: Id, variables: &FxHashMap<Id, Scalars>) -> Option<Id> {
    let pointer = b.as_load(inst)?.pointer;
    let scalars = variables.get(&b.root(pointer))?;
    let path: Path = b.path(pointer).into_iter().map(|index| b.constant_u32(index)).collect::<Option<_>>()?;
    if !has_any(scalars, &path) {
        return None;
    }
    let ty = b.ty(inst);
    constant(b, ty, &path, scalars).or_else(|| {
        let loaded = b.duplicate(inst);
        b.insert(loaded);
        Some(overlay(b, loaded, &path, scalars))
    })
}

fn within<'a>(scalars: &'a Scalars, part: &'a Path) -> impl Iterator<Item = &'a Path> {
    scalars.range(part.clone()..).map(|(path, _)| path).take_while(|path| path.starts_with(part))
}

fn has_any(scalars: &Scalars, part: &Path) -> bool {
    within(scalars, part).next().is_some()
}

fn step(path: &Path, index: u32) -> Path {
    path.iter().copied().chain([index]).collect()
}

/// The value of a part, if all of it is fixed.
fn constant(module: &mut Module, ty: Id, path: &Path, scalars: &Scalars) -> Option<Id> {
    let Some(count) = module.part_count(ty) else {
        return scalars.get(path).map(|&bits| module.constant(ty, bits));
    };
    let part = |index| constant(module, module.part_type(ty, index)?, &step(path, index), scalars);
    let parts: SmallVec<[Id; 4]> = (0..count).map(part).collect::<Option<_>>()?;
    Some(module.constant_composite(ty, &parts))
}

/// A loaded composite with those of its parts replaced that are fixed.
fn overlay(b: &mut Builder<'_>, loaded: Id, path: &Path, scalars: &Scalars) -> Id {
    let mut indices: Vec<u32> = within(scalars, path).map(|scalar| scalar[path.len()]).collect();
    indices.dedup();
    let ty = b.ty(loaded);
    indices.into_iter().fold(loaded, |whole, index| {
        let (path, part_type) = (step(path, index), b.part_type(ty, index).expect("the path follows the type"));
        let part = constant(b, part_type, &path, scalars).unwrap_or_else(|| {
            let part = b.extract(loaded, index);
            overlay(b, part, &path, scalars)
        });
        b.emit(Op::CompositeInsert, ty, &[part, whole], &[index])
    })
}
