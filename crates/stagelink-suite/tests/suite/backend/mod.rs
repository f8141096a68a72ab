//! The back end on the cases, on random pipelines, and on shaders that strain one lowering each.

use stagelink::backend::{self, Shader, Target};
use stagelink::ir::Op;
use stagelink::{ErrorKind, Stage};
use stagelink_suite::{Judge, Lowered, random, try_backend};
use stagelink_testkit::{Case, compile, join};

const SHADERS: [(&str, &str); 10] = [
    ("addresses.comp", include_str!("addresses.comp")),
    ("aliasing.comp", include_str!("aliasing.comp")),
    ("division.comp", include_str!("division.comp")),
    ("functions.comp", include_str!("functions.comp")),
    ("images.comp", include_str!("images.comp")),
    ("int64.comp", include_str!("int64.comp")),
    ("memory.comp", include_str!("memory.comp")),
    ("registers.comp", include_str!("registers.comp")),
    ("subgroups.comp", include_str!("subgroups.comp")),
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

#[test]
fn cases_and_random_pipelines_draw_the_same() {
    let mut cases = Case::all();
    let drawn = cases.iter().filter(|case| case.settings.not_drawn.is_none()).count();
    cases.extend((0..20).map(random::pipeline));
    let pipelines: Vec<_> = cases.iter().map(|case| case.name.clone()).zip(Case::compile_all(&cases)).collect();
    for target in [Target::scalar(), Target::vec4()] {
        let [before, after] = assert_same(&target, &pipelines, drawn + 15).accesses;
        assert!(after < before);
    }
}

#[test]
fn each_lowering_computes_the_same() {
    let pipelines: Vec<_> = SHADERS.iter().map(|shader| (shader.0.to_owned(), vec![module(shader.0)])).collect();
    let mut generous = Target::vec4();
    generous.legal_access = |_| true;
    generous.robust_buffer_access = true;
    (generous.lower_int64, generous.scratch_threshold) = (false, 0);
    for target in [Target::scalar(), Target::vec4(), generous] {
        assert_same(&target, &pipelines, SHADERS.len());
    }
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
        let mut target = Target::scalar();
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
