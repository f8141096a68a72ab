//! What a stage learns from the one before it, when both are compiled together.

use super::dispatch::{dispatch_size, fold_dispatch_size};
use super::footprint::Footprint;
use super::unwritten::zero_unwritten_inputs;
use super::{Shader, Target, slots};
use crate::io::Direction;
use crate::ir::{Id, Io, Semantics};
use crate::semantics::invariant::InvariantVaryings;
use crate::{Error, Stage};

/// Makes inputs that nothing writes zero, and carries a task stage's dispatch size into the mesh stage.
pub(super) fn carry_facts(shaders: &mut [Shader], target: &Target) -> Result<(), Error> {
    each_pair(shaders, |producer, consumer| {
        if producer.stage() == Stage::Task {
            let size = dispatch_size(&producer.module);
            return consumer.run(target, "fold-dispatch-size", |mesh| fold_dispatch_size(mesh, size));
        }
        let outputs = Footprint::new(&producer.module, Direction::Output);
        consumer.run(target, "zero-unwritten-inputs", |module| zero_unwritten_inputs(module, &outputs))
    })
}

/// Marks the stores of the varyings of which a later stage makes something invariant, so that nothing behind them is
/// fused.
pub(super) fn carry_invariance(shaders: &mut [Shader]) {
    let mut ordered: Vec<&mut Shader> = shaders.iter_mut().filter(|shader| shader.stage().is_graphics()).collect();
    ordered.sort_by_key(|shader| shader.stage());
    let mut varyings = InvariantVaryings::default();
    for shader in ordered.into_iter().rev() {
        let (func, module) = (shader.function(), &mut shader.module);
        for inst in module.func_insts(func).collect::<Vec<Id>>() {
            if let Some(io) = module.io(inst).filter(|io| io.op.is_output_store() && varyings.include(module, io)) {
                module.set_io(inst, &Io { semantics: io.semantics | Semantics::INVARIANT, ..io });
            }
        }
        varyings = varyings.before(module, 0);
    }
}

/// Gives each boundary one packed layout.
pub(super) fn share_layouts(shaders: &mut [Shader], target: &Target) -> Result<(), Error> {
    each_pair(shaders, |producer, consumer| {
        if producer.stage() != Stage::Task {
            let layout = slots::shared_layout(&producer.module, &consumer.module, target)?;
            producer.layouts[Direction::Output as usize] = Some(layout.clone());
            consumer.layouts[Direction::Input as usize] = Some(layout);
        }
        Ok(())
    })
}

/// Visits the stages that run one right after the other, from the front of the pipeline.
fn each_pair(
    shaders: &mut [Shader],
    mut visit: impl FnMut(&mut Shader, &mut Shader) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut ordered: Vec<&mut Shader> = shaders.iter_mut().collect();
    ordered.sort_by_key(|shader| shader.stage());
    for first in 0..ordered.len() {
        if let [producer, consumer, ..] = &mut ordered[first..]
            && feeds(producer.stage(), consumer.stage())
        {
            visit(producer, consumer)?;
        }
    }
    Ok(())
}

fn feeds(producer: Stage, consumer: Stage) -> bool {
    use Stage as S;
    match producer {
        S::Vertex => matches!(consumer, S::TessControl | S::Geometry | S::Fragment),
        S::TessControl => consumer == S::TessEvaluation,
        S::TessEvaluation => matches!(consumer, S::Geometry | S::Fragment),
        S::Geometry | S::Mesh => consumer == S::Fragment,
        S::Task => consumer == S::Mesh,
        _ => false,
    }
}
