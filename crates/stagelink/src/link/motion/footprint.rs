//! Which buffers and push constants the code of a stage uses.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::resources::{Buffer, buffer_of, bytes_at};
use crate::ir::{Effect, Func, Id, Module, Op, StorageClass};
use crate::link::shader::Shader;
use crate::report::{Resource, ResourceUse};

/// What the code of a stage touches.
#[derive(Clone, Debug, Default)]
pub(super) struct Footprint {
    /// The variables that it uses, with their buffers.
    buffers: Vec<(Buffer, Id)>,
    /// Sorted, and apart from each other.
    push_bytes: Vec<Range<u32>>,
    /// Whether it may write a buffer or an image.
    pub writes_memory: bool,
}

impl Footprint {
    pub fn new(module: &Module, entry: Func) -> Footprint {
        let mut footprint = Footprint::default();
        let mut seen = FxHashSet::default();
        let mut latest = Id::NONE;
        let may_hold_buffer = |class: StorageClass| {
            !matches!(class, StorageClass::Function | StorageClass::Input | StorageClass::UniformConstant)
        };
        for inst in module.functions_reached(entry).into_iter().flat_map(|func| module.func_insts(func)) {
            let op = module.op(inst);
            let source = match op {
                Op::Load => module.as_load(inst).map(|load| load.pointer),
                Op::CopyMemory => module.as_copy_memory(inst).map(|copy| copy.source),
                _ if op.effect() == Effect::Immovable => None,
                _ => continue,
            };
            if let Some(pointer) = source.filter(|&source| module.storage_class(source).is_some_and(may_hold_buffer)) {
                let variable = module.root(pointer);
                if std::mem::replace(&mut latest, variable) != variable && seen.insert(variable) {
                    footprint.buffers.extend(buffer_of(module, variable).map(|buffer| (buffer, variable)));
                }
                if module.storage_class(pointer) == Some(StorageClass::PushConstant)
                    && buffer_of(module, variable) == Some(Buffer::PushConstants)
                {
                    let path = module.path(pointer);
                    footprint.push_bytes.extend(bytes_at(
                        module,
                        variable,
                        path.iter().map(|&index| module.constant_u32(index)),
                    ));
                }
            }
            if op.effect() == Effect::Immovable && !op.is_io() {
                let is_memory =
                    |arg: Id| module.is_storage_buffer(arg) || module.storage_class(arg) == Some(StorageClass::Image);
                footprint.writes_memory |= op == Op::ImageWrite || module.args(inst).any(is_memory);
            }
        }
        footprint.push_bytes.sort_by_key(|range| range.start);
        footprint.push_bytes.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            last.end = if touches { last.end.max(next.end) } else { last.end };
            touches
        });
        footprint
    }

    pub fn covers(&self, buffer: Buffer, bytes: &Range<u32>) -> bool {
        match buffer {
            Buffer::PushConstants => {
                self.push_bytes.iter().any(|range| range.start <= bytes.start && bytes.end <= range.end)
            }
            _ => self.uses(buffer),
        }
    }

    pub fn uses(&self, buffer: Buffer) -> bool {
        self.variables_of(buffer).next().is_some()
    }

    pub fn variables_of(&self, buffer: Buffer) -> impl Iterator<Item = Id> + '_ {
        self.buffers.iter().filter(move |used| used.0 == buffer).map(|used| used.1)
    }

    /// What a shader touches now that is not in this footprint.
    pub fn additions(&self, module: &Module, shader: &Shader) -> Vec<ResourceUse> {
        let mut now = Footprint::new(module, shader.func);
        now.buffers.sort_unstable();
        now.buffers.dedup_by_key(|used| used.0);
        let describe = |&(buffer, variable): &(Buffer, Id)| {
            let resource = match buffer {
                Buffer::Binding { .. } if self.uses(buffer) => return None,
                Buffer::Binding { set, binding, .. } => Resource::Binding { set, binding },
                Buffer::PushConstants => {
                    now.push_bytes.iter().find(|range| !self.covers(buffer, range))?;
                    Resource::PushConstants { bytes: now.push_bytes.first()?.start..now.push_bytes.last()?.end }
                }
            };
            let name = module.name(variable).or_else(|| module.name(module.pointee(variable)?)).unwrap_or_default();
            Some(ResourceUse { stage: shader.stage, name, resource })
        };
        now.buffers.iter().filter_map(describe).collect()
    }
}
