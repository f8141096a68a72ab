//! Follows invariance back through the pipelines, once and before any clean-up that could change a float.

use index_vec::index_vec;

use crate::Stage;
use crate::link::Options;
use crate::link::stage::Stages;
use crate::semantics::invariant::InvariantVaryings;

pub(in crate::link) fn find(stages: &mut Stages, options: &Options) {
    let mut inputs = index_vec![InvariantVaryings::default(); stages.ids().len()];
    for id in stages.last_first() {
        let (module, shader) = stages.get(id);
        let mut outputs = InvariantVaryings::default();
        for &consumer in &shader.consumers {
            match consumer {
                Some(consumer) => outputs.extend(&inputs[consumer]),
                None if options.no_fragment && shader.stage != Stage::TessControl => {}
                None => outputs = InvariantVaryings::unknown(),
            }
        }
        if shader.has_producer {
            inputs[id] = outputs.before(module, shader.entry);
        }
        stages.set_invariant_outputs(id, outputs, options.is_fast_math());
    }
}
