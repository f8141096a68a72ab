//! The back end on the cases, on random pipelines, and on shaders that strain one lowering each.

mod arithmetic;
mod closed;
mod divergence;
mod driver;
mod faults;
mod harness;

use std::sync::LazyLock;

use stagelink::backend::{self, Shader, Target};
use stagelink::ir::Op;
use stagelink::{ErrorKind, Stage};
use stagelink_suite::{Judge, Lowered, random, try_backend};
use stagelink_testkit::{Case, assert_valid, compile, join};
use stagelink_verify::{Options, Verdict, Verifier};

const SHADERS: [(&str, &str); 14] = [
    ("addresses.comp", include_str!("addresses.comp")),
    ("aliasing.comp", include_str!("aliasing.comp")),
    ("division.comp", include_str!("division.comp")),
    ("functions.comp", include_str!("functions.comp")),
    ("images.comp", include_str!("images.comp")),
    ("int64.comp", include_str!("int64.comp")),
    ("levels.comp", include_str!("levels.comp")),
    ("memory.comp", include_str!("memory.comp")),
    ("narrow.comp", include_str!("narrow.comp")),
    ("registers.comp", include_str!("registers.comp")),
    ("scans.comp", include_str!("scans.comp")),
    ("subgroups.comp", include_str!("subgroups.comp")),
    ("tables.comp", include_str!("tables.comp")),
    ("textures.frag", include_str!("textures.frag")),
];

fn module(name: &str) -> Vec<u32> {
    compile(&name[name.len() - 4..], SHADERS.iter().find(|shader| shader.0 == name).unwrap().1)
}

#[track_caller]
fn assert_same(target: &Target, pipelines: &[(String, Vec<Vec<u32>>)], at_least: usize) -> Lowered {
    let lowered = try_backend(&Judge::new(4), target, pipelines);
    assert!(lowered.tally.faults.is_empty() && lowered.tally.same >= at_least && lowered.unlowered == 0, "{lowered}");
    lowered
}

fn final_form(words: &[u32], target: &Target) -> Shader {
    let mut shader = Shader::read(words).unwrap().remove(0);
    backend::preprocess(&mut shader, target).unwrap();
    backend::postprocess(&mut shader, target).unwrap();
    shader
}

fn glsl(stage: &str, source: &str) -> Vec<u32> {
    compile(stage, &format!("#version 460\n{source}"))
}

fn validating(mut target: Target) -> Target {
    target.validate = true;
    target
}

/// Each source is a stage, such as `vert`, and its GLSL.
fn preprocessed(sources: &[(&str, &str)], target: &Target) -> Vec<Shader> {
    let mut shaders: Vec<Shader> =
        sources.iter().flat_map(|(stage, source)| Shader::read(&glsl(stage, source)).unwrap()).collect();
    shaders.iter_mut().for_each(|shader| backend::preprocess(shader, target).unwrap());
    shaders
}

/// Several stages are linked.
fn finished(sources: &[(&str, &str)], target: &Target) -> Vec<Shader> {
    let mut shaders = preprocessed(sources, target);
    if shaders.len() > 1 {
        backend::link(&mut shaders, target).unwrap();
    }
    shaders.iter_mut().for_each(|shader| backend::postprocess(shader, target).unwrap());
    shaders
}

fn count(shader: &Shader, op: Op) -> usize {
    shader.module().func_insts(shader.function()).filter(|&inst| shader.module().op(inst) == op).count()
}

/// Whether shaders, which must be valid, draw what these sources do.
#[track_caller]
fn verdict(sources: &[(&str, &str)], shaders: &[Shader]) -> Verdict {
    static VERIFIER: LazyLock<Verifier> = LazyLock::new(|| Verifier::new(None).unwrap());
    let before: Vec<Vec<u32>> = sources.iter().map(|(stage, source)| glsl(stage, source)).collect();
    let after: Vec<Vec<u32>> = shaders.iter().map(|shader| shader.to_spirv().unwrap()).collect();
    after.iter().for_each(|words| assert_valid(words));
    let mut options = Options::default();
    (options.scenes, options.lowered) = (4, true);
    let outcome = VERIFIER.compare(&before, &after, &options).unwrap();
    println!("{outcome}");
    outcome.verdict
}

#[track_caller]
fn assert_closed(lowered: &Lowered) {
    let listed = closed::listed_operations();
    let unlisted: Vec<&Op> =
        lowered.operations.iter().filter(|op| !listed.contains(&op.name().to_lowercase())).collect();
    assert!(unlisted.is_empty(), "the manual does not list {unlisted:?}");
}

#[test]
fn cases_and_random_pipelines_draw_the_same() {
    let mut cases = Case::all();
    // The first magnifies the last bit of a dot product, which Vulkan leaves open. The others the minimal target refuses.
    cases.retain(|case| !["sine-hash", "convert-toward-zero", "untyped-pointer-phi"].contains(&&*case.name));
    let drawn = cases.iter().filter(|case| case.settings.not_drawn.is_none()).count();
    cases.extend((0..20).map(random::pipeline));
    let pipelines: Vec<_> = cases.iter().map(|case| case.name.clone()).zip(Case::compile_all(&cases)).collect();
    // The minimal target takes every step of the scalar one.
    let lowered = [Target::minimal(), Target::vec4()].map(|target| assert_same(&target, &pipelines, drawn + 15));
    assert!(lowered.iter().all(|it| it.accesses[1] < it.accesses[0]));
    assert_closed(&lowered[0]);
}

#[test]
fn each_lowering_computes_the_same() {
    let pipelines: Vec<_> = SHADERS.iter().map(|shader| (shader.0.to_owned(), vec![module(shader.0)])).collect();
    let mut generous = Target::vec4();
    generous.legal_access = |_| true;
    generous.robust_buffer_access = true;
    (generous.lower_int64, generous.scratch_threshold) = (false, 0);
    // Vectors and register arrays, with few operations but every subgroup operation on words.
    let mut mixed = Target::minimal();
    (mixed.vec4_stages, mixed.indexable, mixed.register_arrays) =
        (generous.vec4_stages.clone(), generous.indexable, true);
    (mixed.uniform_load_words, mixed.reduce_uniform_atomics, mixed.gather_offsets) = (16, true, Some(-4..=3));
    mixed.operations.insert(&[Op::VectorShuffle, Op::GroupNonUniformSMin, Op::GroupNonUniformIAdd], 32);
    for target in [Target::scalar(), Target::vec4(), generous, mixed] {
        assert_same(&target, &pipelines, SHADERS.len());
    }
    assert_closed(&assert_same(&Target::minimal(), &pipelines, SHADERS.len()));
}

#[test]
fn lowered_sample_offsets_agree_within_one_level() {
    let mut target = Target::scalar();
    target.lower_sample_offsets = true;
    let words = compile("frag", include_str!("sample_offsets.frag"));
    assert!(!final_form(&words, &target).module().to_string().contains("ConstOffset"));
    assert_same(&target, &[("sample offsets".to_owned(), vec![words])], 1);
}

#[test]
fn subgroup_masks_agree_at_the_width_of_the_device_and_no_other() {
    let (judge, pipelines) = (Judge::new(1), [("subgroups".to_owned(), vec![module("subgroups.comp")])]);
    let agrees = |size: &u32| {
        let mut target = Target::minimal();
        target.subgroup_size = Some(*size);
        try_backend(&judge, &target, &pipelines).tally.same == 1
    };
    assert_eq!([4, 8, 16, 32, 64, 128].into_iter().filter(agrees).count(), 1);
}

#[test]
fn the_scalar_form_has_no_phi_vector_arithmetic_or_wide_integer() {
    for (name, _) in SHADERS {
        let shader = final_form(&module(name), &Target::scalar());
        let module = shader.module();
        for inst in module.func_insts(shader.function()) {
            let (op, ty) = (module.op(inst), module.ty(inst));
            assert!(!matches!(op, Op::Phi | Op::Dot | Op::MatrixTimesVector | Op::Normalize), "{name}: {op:?}");
            if matches!(op, Op::FAdd | Op::FMul | Op::Fma | Op::IAdd | Op::IMul | Op::UDiv | Op::Select) {
                let scalar = module.scalar(ty).unwrap();
                let is_wide = scalar.bits == 64 && scalar.kind != stagelink::ir::ScalarKind::Float;
                assert!(module.lane_count(ty) == 1 && !is_wide, "{name}: {op:?}");
            }
        }
    }
}

#[test]
fn specialization_decides_the_size_of_shared_memory() {
    let source = "#version 460
        layout(constant_id = 3) const uint COUNT = 4;
        shared vec2 cells[COUNT * 2];
        void main() { cells[gl_LocalInvocationIndex] = vec2(1.0); }";
    let (words, target) = (compile("comp", source), Target::scalar());
    assert_eq!(final_form(&words, &target).statistics().shared_bytes, 64);
    let mut shader = Shader::read(&words).unwrap().remove(0);
    shader.specialize(3, 10);
    backend::preprocess(&mut shader, &target).unwrap();
    backend::postprocess(&mut shader, &target).unwrap();
    assert_eq!(shader.statistics().shared_bytes, 160);
}

#[test]
fn a_module_with_several_entry_points_gives_a_shader_for_each() {
    let case = Case::all().into_iter().find(|case| case.name == "backward-uniform-dot").unwrap();
    let joined = join(&Case::compile_all(&[case])[0]);
    let mut stages: Vec<_> = Shader::read(&joined).unwrap().iter().map(Shader::stage).collect();
    stages.sort();
    assert_eq!(stages, [Stage::Vertex, Stage::Fragment]);
    assert_same(&Target::scalar(), &[("joined".to_owned(), vec![joined])], 1);
}

#[test]
fn an_impossible_subgroup_size_is_refused() {
    let mut target = Target::scalar();
    target.subgroup_size = Some(0);
    let mut shader = Shader::read(&module("subgroups.comp")).unwrap().remove(0);
    assert_eq!(backend::preprocess(&mut shader, &target).unwrap_err().kind(), ErrorKind::Options);
}
