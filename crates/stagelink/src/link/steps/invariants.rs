//! Follows invariance back through the pipelines, once and before any clean-up that could change a float.

use index_vec::index_vec;

use crate::link::sharing::SharedOptions;
use crate::link::stage::Stages;
use crate::semantics::invariant::InvariantVaryings;

pub(in crate::link) fn find(stages: &mut Stages, options: &SharedOptions<'_>) {
    let mut inputs = index_vec![InvariantVaryings::default(); stages.ids().len()];
    for id in stages.last_first() {
        let (module, shader) = stages.get(id);
        let mut outputs =
            if shader.has_unknown_consumer { InvariantVaryings::unknown() } else { InvariantVaryings::default() };
        shader.consumers.iter().flatten().for_each(|&consumer| outputs.extend(&inputs[consumer]));
        if shader.has_producer {
            inputs[id] = outputs.before(module, shader.entry);
        }
        stages.set_invariant_outputs(id, outputs, options.of_shader(id).is_fast_math());
    }
}
