//! Passes that build an API's fixed-function state into a shader. Each runs after `preprocess` and before `link`.

use stagelink::io::{self, Modes};
use stagelink::ir::{Binding, BuiltIn, Decoration, Func, Id, Io, Keeps, Module, Op, Progress, Scalar, StorageClass};

/// Discards each fragment whose alpha at location 0 is below `reference`.
pub fn alpha_test(module: &mut Module, reference: f32) -> Progress {
    // Only the last value counts, so the outputs are first stored once and whole.
    io::io_to_temporaries(module, Modes::OUTPUTS)
        | module.rewrite_io(Keeps::NONE, |b, inst, io| {
            let color = io.value?;
            if io.location != 0 || io.built_in.is_some() || b.lane_count(io.ty) != 4 {
                return None;
            }
            let (alpha, reference) = (b.lane(color, 3), b.float(reference));
            let fails = b.compare(Op::FOrdLessThan, alpha, reference);
            b.discard_if(fails);
            Some(inst)
        })
}

/// Clips against `count` planes, which lie in the push constants from byte `offset` on.
pub fn user_clip_planes(module: &mut Module, func: Func, count: u32, offset: u32) -> Progress {
    io::io_to_temporaries(module, Modes::OUTPUTS)
        | module.rewrite_io(Keeps::CONTROL_FLOW, |b, inst, io| {
            let (Some(BuiltIn::Position), Some(position)) = (io.built_in, io.value) else { return None };
            let float = b.scalar_type(Scalar::F32);
            let array = b.array_type(float, count);
            let distances = b.built_in(func, StorageClass::Output, BuiltIn::ClipDistance, array);
            for index in 0..count {
                let plane = b.load_push_constant(func, offset + 16 * index, io.ty);
                let (distance, index) = (b.math().dot(position, plane), b.uint(index));
                let element = b.access_chain(distances, &[index]);
                b.store(element, distance);
            }
            Some(inst)
        })
}

/// Gives points the size `size`, unless the stage gives them one.
pub fn default_point_size(module: &mut Module, func: Func, size: f32) -> Progress {
    let writes_size = |inst: Id| module.io(inst).is_some_and(|io| io.built_in == Some(BuiltIn::PointSize));
    if module.func_insts(func).any(writes_size) {
        return Progress::NONE;
    }
    let size = module.float(size);
    let mut store = Io::output(module, size, 0);
    store.built_in = Some(BuiltIn::PointSize);
    module.at_start(module.entry_block(func)).io(&store);
    Progress::new(true, Keeps::CONTROL_FLOW)
}

/// Moves every resource into set 0, at the binding that `flatten` gives it.
pub fn remap_bindings(module: &mut Module, flatten: impl Fn(Binding) -> u32) -> Progress {
    let is_bound = |&variable: &Id| module.decoration(variable, Decoration::Binding).is_some();
    let mut changed = false;
    for variable in module.global_variables().filter(is_bound).collect::<Vec<Id>>() {
        let old = module.binding(variable);
        for (kind, value) in [(Decoration::DescriptorSet, 0), (Decoration::Binding, flatten(old))] {
            module.undecorate(variable, kind);
            module.decorate(variable, kind, &[value]);
        }
        changed |= module.binding(variable) != old;
    }
    Progress::new(changed, Keeps::CONTROL_FLOW)
}
