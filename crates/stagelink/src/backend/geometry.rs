//! Counts the vertices that a geometry stage emits.

use std::collections::BTreeMap;

use crate::Stage;
use crate::ir::{Capability, ExecutionMode, Id, Ids, Keeps, Module, Op, Progress, Scalar};

/// Gives each stream a counter, which its emits and ends take as their operand. The pass `count-vertices`.
///
/// An emit past the stage's `OutputVertices` is skipped. Before each return, `store_vertex_count` gives the total of
/// stream 0 and of each other that is used. The counters are variables, which `optimize` makes values or constants.
pub fn count_vertices(module: &mut Module) -> Progress {
    let mut progress = Progress::NONE;
    for entry in 0..module.entries.len() {
        let func = module.entries[entry].func;
        let is_counted = module.func_insts(func).any(|inst| module.op(inst) == Op::StoreVertexCount);
        let most = module.execution_mode(func, ExecutionMode::OutputVertices).and_then(<[u32]>::first).copied();
        let (Stage::Geometry, Some(most), false) = (module.entries[entry].stage, most, is_counted) else { continue };
        let (word, zero) = (module.scalar_type(Scalar::U32), module.uint(0));
        let streams: Vec<u32> = module.func_insts(func).filter_map(|inst| stream_of(module, inst)).chain([0]).collect();
        let mut counters = BTreeMap::new();
        for stream in streams {
            counters.entry(stream).or_insert_with(|| module.add_local(func, word, Some(zero)));
        }
        progress |= module.rewrite_in(func, Keeps::NONE, |b, inst| {
            if b.op(inst) == Op::Return {
                for (&stream, &counter) in &counters {
                    let count = b.load(counter);
                    b.emit_effect(Op::StoreVertexCount, &[count], &[stream]);
                }
                return Some(inst);
            }
            let stream = stream_of(b, inst)?;
            let count = b.load(counters[&stream]);
            if matches!(b.op(inst), Op::EndPrimitive | Op::EndStreamPrimitive) {
                return Some(b.emit_effect(Op::EndCountedPrimitive, &[count], &[stream]));
            }
            let has_room = b.math().compare(Op::ULessThan, count, u64::from(most));
            b.if_then(has_room, |b| {
                b.emit_effect(Op::EmitCountedVertex, &[count], &[stream]);
                let next = b.math().add(count, 1);
                b.store(counters[&stream], next);
            });
            b.remove(inst);
            Some(inst)
        });
    }
    progress
}

/// The stream of an emit or an end.
fn stream_of(module: &Module, inst: Id) -> Option<u32> {
    match module.op(inst) {
        Op::EmitVertex | Op::EndPrimitive => Some(0),
        Op::EmitStreamVertex | Op::EndStreamPrimitive => module.constant_u32(module.args(inst).next()?),
        _ => None,
    }
}

/// Writes counted emits and ends as SPIR-V.
pub(super) fn raise_counters(module: &mut Module) {
    let has_streams = module.has_capability(Capability::GeometryStreams);
    module.rewrite(Keeps::CONTROL_FLOW, |b, inst| {
        let op = match (b.op(inst), has_streams) {
            (Op::StoreVertexCount, _) => return Some(Id::NONE),
            (Op::EmitCountedVertex, false) => Op::EmitVertex,
            (Op::EmitCountedVertex, true) => Op::EmitStreamVertex,
            (Op::EndCountedPrimitive, false) => Op::EndPrimitive,
            (Op::EndCountedPrimitive, true) => Op::EndStreamPrimitive,
            _ => return None,
        };
        let stream = b.literal(inst, 0);
        let args: Ids = has_streams.then(|| b.uint(stream)).into_iter().collect();
        Some(b.emit_effect(op, &args, &[]))
    });
}
