//! The divergence analysis, and the passes that build on it.

use stagelink::backend::{self, Phase, Target};
use stagelink::ir::{Op, Qualifiers};
use stagelink::passes::Analyses;
use stagelink_suite::{Judge, branching_shader, try_divergence};
use stagelink_testkit::{Dispatch, assert_valid, compile};
use stagelink_verify::Verdict;

use super::{SHADERS, count, finished, glsl, module, preprocessed, validating, verdict};

#[test]
fn no_uniform_value_differs_within_a_subgroup() {
    let branching = (0..24).map(|seed| (format!("branching {seed}"), vec![compile("comp", &branching_shader(seed))]));
    let pipelines: Vec<_> =
        branching.chain(SHADERS.iter().map(|shader| (shader.0.to_owned(), vec![module(shader.0)]))).collect();
    let judge = Judge::on_device(2, "0").unwrap();
    let probed = try_divergence(&judge, &pipelines, false);
    assert!(probed.tally.faults.is_empty() && probed.tally.same == pipelines.len() && probed.probes > 500, "{probed}");
    assert_eq!(try_divergence(&judge, &pipelines[..3], true).tally.faults.len(), 3, "a divergent value must show");
}

fn computing(body: &str) -> String {
    format!(
        "#extension GL_KHR_shader_subgroup_arithmetic : require
        #extension GL_KHR_shader_subgroup_ballot : require
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Data {{ uint totals[8]; uint found[64][4]; }};
        layout(push_constant) uniform Pushed {{ uint n; vec4 rows[5]; }};
        void main() {{ uint id = gl_LocalInvocationIndex, x = n; {body} }}"
    )
}

/// Whether the value of the last store diverges where it is stored, and whether its block does.
fn last_store(body: &str) -> (bool, bool) {
    let target = Target::scalar();
    let mut shader = preprocessed(&[("comp", &computing(body))], &target).remove(0);
    backend::postprocess_until(&mut shader, &target, Phase::ExplicitMemory).unwrap();
    let (module, func, mut analyses) = (shader.module(), shader.function(), Analyses::default());
    let store = module.func_insts(func).filter(|&inst| module.op(inst) == Op::StoreMemory).last().unwrap();
    let (value, block) = (module.access(store).unwrap().value.unwrap(), module.block_of(store));
    (analyses.is_divergent_in(module, func, value, block), analyses.is_divergent_block(module, func, block))
}

#[test]
fn the_analysis_is_no_more_cautious_than_it_must_be() {
    let cases = [
        ("totals[0] = totals[x] + gl_WorkGroupID.x + subgroupAdd(id) + subgroupBroadcastFirst(id);", (false, false)),
        ("totals[0] = subgroupInclusiveAdd(x);", (true, false)),
        ("totals[0] = atomicAdd(totals[1], 1);", (true, false)),
        ("if (n > 3) x = totals[1]; totals[0] = x;", (false, false)),
        ("if (id > 3) x = totals[1]; totals[0] = x;", (true, false)),
        ("if (id > 3) { if (n > 3) x = totals[1]; totals[0] = x; }", (false, true)),
        ("for (uint i = 0; i < n; i++) x *= 3; totals[0] = x;", (false, false)),
        ("for (uint i = 0; i < id; i++) { x *= 3; totals[0] = x; }", (false, true)),
        ("for (uint i = 0; i < id; i++) x *= 3; totals[0] = x;", (true, false)),
        (
            "for (uint i = 0; i < n; i++) { x *= 3; if (id > i) continue; totals[1] = 1; } totals[0] = x;",
            (false, false),
        ),
        (
            "for (uint i = 0; i < n; i++) { x *= 3; if (id > i) continue; if (totals[i] > 2) break; } totals[0] = x;",
            (true, false),
        ),
        ("if (id > 3) return; totals[0] = x;", (false, true)),
    ];
    for (body, expected) in cases {
        assert_eq!(last_store(body), expected, "{body}");
    }
}

#[test]
fn one_invocation_makes_a_uniform_atomic_for_all() {
    let source = computing(
        "if (id % 5 == 0) return;
        found[id][0] = atomicAdd(totals[0], 1); found[id][1] = atomicAdd(totals[id & 1 | 6], 1);
        atomicMax(totals[1], id * 7 % 50); atomicXor(totals[2], id * id); atomicOr(totals[n + 3], 1 << id % 20);
        if (subgroupElect()) atomicMin(totals[4], id);
        found[id][2] = atomicExchange(totals[5], 0);",
    );
    let mut target = validating(Target::scalar());
    target.reduce_uniform_atomics = true;
    let shader = finished(&[("comp", &source)], &target).remove(0);
    assert_eq!([Op::Atomic, Op::GroupNonUniformElect, Op::GroupNonUniformIAdd].map(|op| count(&shader, op)), [7, 5, 2]);
    let outcome = |words: &[u32]| {
        assert_valid(words);
        let mut buffers = [vec![0; 4 * (8 + 64 * 4)]];
        Dispatch { groups: [1; 3], push_constants: &[0; 4], ..Dispatch::default() }.run(words, &mut buffers);
        let words = stagelink_testkit::to_words(&buffers[0]);
        let mut tickets: Vec<u32> = words[8..].iter().copied().step_by(4).collect();
        tickets.sort_unstable();
        (words[..8].to_vec(), tickets)
    };
    assert_eq!(outcome(&shader.to_spirv().unwrap()), outcome(&glsl("comp", &source)));
    let alone = source.replace("local_size_x = 64", "local_size_x = 1");
    assert_eq!(count(&finished(&[("comp", &alone)], &target)[0], Op::GroupNonUniformIAdd), 0);
}

#[test]
fn helper_invocations_stay_out_of_a_reduced_atomic() {
    let vertex =
        "layout(location = 0) in vec4 p; layout(location = 0) out vec4 a; void main() { gl_Position = p; a = p; }";
    let fragment = "layout(location = 0) in vec4 a; layout(location = 0) out vec4 c; layout(binding = 0) buffer Data { uint total; };
        void main() { atomicAdd(total, 1); c = dFdx(a); }";
    let (sources, mut target) = ([("vert", vertex), ("frag", fragment)], validating(Target::scalar()));
    target.reduce_uniform_atomics = true;
    let shaders = finished(&sources, &target);
    assert!(shaders[1].info().built_ins_read.contains(&stagelink::ir::BuiltIn::HelperInvocation));
    assert_eq!(verdict(&sources, &shaders), Verdict::Same);
}

#[test]
fn uniform_loads_are_marked_and_joined() {
    let source = computing(
        "vec4 sum = rows[0] + rows[1] * rows[2] + rows[3] * rows[4] + rows[id & 3]; found[id][0] = uint(dot(sum, vec4(64)));",
    );
    let mut target = validating(Target::minimal());
    target.uniform_load_words = 16;
    let shaders = finished(&[("comp", &source)], &target);
    let module = shaders[0].module();
    let loads = module
        .func_insts(shaders[0].function())
        .filter_map(|inst| module.access(inst))
        .filter(|access| !access.is_store());
    let shapes: Vec<_> =
        loads.map(|load| (module.part_count(load.ty), load.qualifiers.has(Qualifiers::SUBGROUP_UNIFORM))).collect();
    assert_eq!(shapes, [(Some(16), true), (Some(4), true), (Some(4), false)]);
    assert_eq!(verdict(&[("comp", &source)], &shaders), Verdict::Same);
}

#[test]
fn subgroup_operations_on_uniform_values_go() {
    let source = computing(
        "totals[0] = subgroupMax(x) + subgroupBroadcastFirst(x + 1) + subgroupMin(id) + subgroupExclusiveOr(x);",
    );
    let shader = finished(&[("comp", &source)], &Target::scalar()).remove(0);
    let ops = [
        Op::GroupNonUniformUMax,
        Op::GroupNonUniformBroadcastFirst,
        Op::GroupNonUniformUMin,
        Op::GroupNonUniformBitwiseOr,
    ];
    assert_eq!(ops.map(|op| count(&shader, op)), [0, 0, 1, 1]);
}

#[test]
fn invariants_leave_their_loops_unless_the_loop_guards_them() {
    let source = computing(
        "for (uint i = 0; i < (n & 3); i++) for (uint k = 0; k < (id & 3); k++) found[id][k] += (id * id ^ i) + 99 / (n & 3);",
    );
    let mut target = validating(Target::scalar());
    target.hoist_loop_invariants = true;
    let shaders = finished(&[("comp", &source)], &target);
    let (module, func) = (shaders[0].module(), shaders[0].function());
    let loops_before = |op: Op| {
        let block = module.block_of(module.func_insts(func).find(|&inst| module.op(inst) == op).unwrap());
        let up_to = module.blocks(func).split_inclusive(|&other| other == block).next().unwrap();
        up_to.iter().filter(|&&header| module.continue_target(header).is_some()).count()
    };
    assert_eq!([Op::IMul, Op::BitwiseXor, Op::UDiv].map(loops_before), [0, 1, 2]);
    assert_eq!(verdict(&[("comp", &source)], &shaders), Verdict::Same);
}
