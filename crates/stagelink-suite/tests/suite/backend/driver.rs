//! A driver's own passes, written with the public interface alone, against shaders that spell them out.

#[path = "../../../../stagelink/examples/vendor_driver/hardware.rs"]
mod hardware;
#[path = "../../../../stagelink/examples/vendor_driver/state.rs"]
mod state;

use stagelink::backend::{self, Callback, Phase, Shader, Target};
use stagelink::ir::{Access, Binding, DriverEffect, Func, Id, Io, Keeps, Module, Op, Progress, Scalar, Semantics};
use stagelink::{ErrorKind, Options};
use stagelink_testkit::{assert_valid, disassemble};
use stagelink_verify::Verdict;

use super::{count, glsl, preprocessed, validating, verdict};

const VERTEX: &str = "
    layout(location = 0) in vec4 position;
    layout(location = 1) in vec4 tint;
    layout(location = 0) out vec4 color;
    layout(push_constant) uniform Own { vec4 shift; };
    void main() { gl_Position = position; color = tint + shift; }";
const FRAGMENT: &str = "
    layout(location = 0) in vec4 color;
    layout(location = 0) out vec4 result;
    void main() { result = color; if (color.r > 0.5) result.a = fract(color.g * 4.0); }";

/// Runs `pass` on the stage with that number, between `preprocess` and `link`.
fn with_pass(sources: &[(&str, &str)], stage: usize, pass: impl Fn(&mut Module, Func) -> Progress) -> Vec<Shader> {
    let target = validating(Target::minimal());
    let mut shaders = preprocessed(sources, &target);
    let func = shaders[stage].function();
    assert!(shaders[stage].run_pass(&target, "own", |module| pass(module, func)).unwrap().changed());
    if sources.len() > 1 {
        backend::link(&mut shaders, &target).unwrap();
    }
    shaders.iter_mut().for_each(|shader| backend::postprocess(shader, &target).unwrap());
    shaders
}

#[track_caller]
fn assert_spells_out(expected: &[(&str, &str)], shaders: &[Shader]) {
    assert_eq!(verdict(expected, shaders), Verdict::Same);
}

#[test]
fn the_alpha_test_discards_what_the_spelt_out_one_does() {
    let given = [("vert", VERTEX), ("frag", FRAGMENT)];
    let shaders = with_pass(&given, 1, |module, _| state::alpha_test(module, 0.5));
    assert_spells_out(
        &[given[0], ("frag", &FRAGMENT.replace("4.0); }", "4.0); if (result.a < 0.5) discard; }"))],
        &shaders,
    );
    assert_eq!(verdict(&given, &shaders), Verdict::Different);
    assert!(shaders[1].info().discards);
}

#[test]
fn a_demote_brings_its_capability() {
    let demote = |module: &mut Module, _| {
        module.rewrite_io(Keeps::NONE, |b, inst, io| {
            let (red, half) = (b.lane(io.value?, 0), b.float(0.5));
            let fails = b.compare(Op::FOrdLessThan, red, half);
            b.demote_if(fails);
            Some(inst)
        })
    };
    let source = FRAGMENT.replace("if (color.r > 0.5) result.a = fract(color.g * 4.0);", "");
    let expected = source.replace("result = color;", "if (color.r < 0.5) discard; result = color;");
    assert_spells_out(
        &[("vert", VERTEX), ("frag", &expected)],
        &with_pass(&[("vert", VERTEX), ("frag", &source)], 1, demote),
    );
}

#[test]
fn user_clip_planes_clip_as_spelt_out_distances_do() {
    let shaders = with_pass(&[("vert", VERTEX), ("frag", FRAGMENT)], 0, |module, func| {
        state::user_clip_planes(module, func, 2, 16)
    });
    let unclipped = VERTEX.replace("vec4 shift;", "vec4 shift; vec4 first; vec4 second;");
    let clipped = unclipped.replace(
        "color = ",
        "gl_ClipDistance[0] = dot(position, first); gl_ClipDistance[1] = dot(position, second); color = ",
    );
    assert_spells_out(&[("vert", &clipped), ("frag", FRAGMENT)], &shaders);
    assert_eq!(verdict(&[("vert", &unclipped), ("frag", FRAGMENT)], &shaders), Verdict::Different);
    assert_eq!(shaders[0].info().push_constants, Some(0..48));
}

#[test]
fn the_default_point_size_is_stored_even_where_no_variable_was_declared() {
    let bare = format!("out gl_PerVertex {{ vec4 gl_Position; }}; {VERTEX}");
    let sized = |size: &str| VERTEX.replace("color = ", &format!("gl_PointSize = {size}; color = "));
    for source in [VERTEX, &bare] {
        let shaders = with_pass(&[("vert", source), ("frag", FRAGMENT)], 0, |module, func| {
            state::default_point_size(module, func, 3.0)
        });
        assert_spells_out(&[("vert", &sized("3.0")), ("frag", FRAGMENT)], &shaders);
        let mut written = Module::read(&shaders[0].to_spirv().unwrap()).unwrap();
        stagelink::io::lower_io(&mut written);
        assert!(written.to_string().contains("store_output 3.0 built_in=PointSize"));
    }
}

#[test]
fn remapped_bindings_are_the_spelt_out_ones() {
    let source = |image: &str, buffer: &str| {
        format!(
            "layout({image}) uniform sampler2D image;
            layout({buffer}) uniform Tint {{ vec4 tint; }};
            layout(location = 0) in vec4 color;
            layout(location = 0) out vec4 result;
            void main() {{ result = texture(image, color.xy) * tint; }}"
        )
    };
    let given = source("set = 1, binding = 2", "set = 2, binding = 1");
    let shaders = with_pass(&[("vert", VERTEX), ("frag", &given)], 1, |module, _| {
        state::remap_bindings(module, |at| 4 * at.set + at.binding)
    });
    assert_spells_out(&[("vert", VERTEX), ("frag", &source("binding = 6", "binding = 9"))], &shaders);
}

fn computing(declarations: &str, expression: &str) -> String {
    format!(
        "layout(local_size_x = 32) in;
        layout(binding = 0) buffer Data {{ vec4 floats[32]; uvec4 words[32]; }};
        {declarations}
        void main() {{ uint i = gl_LocalInvocationIndex; vec4 x = floats[i]; uvec4 n = words[i]; {expression}; }}"
    )
}

#[test]
fn reduced_angles_are_the_spelt_out_ones() {
    let shaders = with_pass(&[("comp", &computing("", "floats[i] = sin(x * 9.0) + 2.0"))], 0, |module, _| {
        hardware::reduce_angles(module)
    });
    let expected = "x *= 9.0; floats[i] = sin(x - roundEven(x * 0.15915494) * 6.2831853) + 2.0";
    assert_spells_out(&[("comp", &computing("", expected))], &shaders);
    assert_eq!(count(&shaders[0], Op::RoundEven), 4);
}

#[test]
fn clamped_array_sizes_are_the_spelt_out_ones() {
    let image = "layout(binding = 1) uniform sampler2DArray image;";
    let given = computing(image, "words[i].xyz = textureSize(image, 0)");
    let shaders = with_pass(&[("comp", &given)], 0, |module, _| hardware::clamp_array_sizes(module));
    let expected = "ivec3 size = textureSize(image, 0); words[i].xyz = ivec3(size.xy, size.x != 0 ? size.z : 0)";
    assert_spells_out(&[("comp", &computing(image, expected))], &shaders);
    assert!(shaders[0].module().to_string().contains("Select i32"));
}

#[test]
fn regrouped_bit_fields_lose_an_insert_and_keep_their_value() {
    let source = computing("", "words[i].x = bitfieldInsert(bitfieldInsert(0u, n.y, 16, 8), n.z, 0, 12)");
    let target = validating(Target::scalar());
    let mut shaders = preprocessed(&[("comp", &source)], &target);
    shaders[0].run_pass(&target, "regroup", hardware::regroup_bit_fields).unwrap();
    backend::postprocess(&mut shaders[0], &target).unwrap();
    assert_eq!(count(&shaders[0], Op::BitFieldInsert), 1);
    assert_spells_out(&[("comp", &source)], &shaders);
}

/// Lavapipe has no shading rates, so clean-up computes the result.
#[test]
fn a_shading_rate_folds_to_two_halves_and_back() {
    for (rate, halves) in [(0, 0x3c00_3c00), (1, 0x4000_3c00), (6, 0x4400_4000), (8, 0x3c00_4400)] {
        let source = format!(
            "#extension GL_EXT_fragment_shading_rate : require
            layout(location = 0) out int seen;
            void main() {{ gl_PrimitiveShadingRateEXT = {rate}; seen = gl_PrimitiveShadingRateEXT; }}"
        );
        let target = Target::minimal();
        let mut shader = preprocessed(&[("vert", &source)], &target).remove(0);
        shader.run_pass(&target, "shading-rate", hardware::shading_rate_as_halves).unwrap();
        backend::postprocess(&mut shader, &target).unwrap();
        let module = shader.module();
        let stored =
            module.func_insts(shader.function()).filter_map(|inst| module.constant_bits(module.io(inst)?.value?));
        let mut stored: Vec<u64> = stored.collect();
        stored.sort_unstable();
        assert_eq!(stored, [rate, halves], "{module}");
    }
}

#[test]
fn an_empty_pass_between_any_two_steps_changes_no_byte() {
    let (sources, target) = ([("vert", VERTEX), ("frag", FRAGMENT)], Target::minimal());
    let mut whole = preprocessed(&sources, &target);
    backend::link(&mut whole, &target).unwrap();
    let mut stepped = whole.clone();
    for (whole, stepped) in whole.iter_mut().zip(&mut stepped) {
        backend::postprocess(whole, &target).unwrap();
        for phase in [Phase::IoInSlots, Phase::ExplicitMemory, Phase::Ssa, Phase::Final] {
            stepped.run_pass(&target, "nothing", |_| Progress::NONE).unwrap();
            backend::postprocess_until(stepped, &target, phase).unwrap();
            assert_eq!(stepped.phase(), phase);
        }
        assert_eq!(whole.to_spirv().unwrap(), stepped.to_spirv().unwrap());
    }
}

#[test]
fn the_ssa_form_keeps_its_phis_and_computes_the_same() {
    let source = computing("", "for (uint k = 0; k < (n.x & 7); k++) x = x.yzwx + 1.0; floats[i] = x");
    let target = validating(Target::minimal());
    let mut shaders = preprocessed(&[("comp", &source)], &target);
    backend::postprocess_until(&mut shaders[0], &target, Phase::Ssa).unwrap();
    assert!(count(&shaders[0], Op::Phi) >= 5 && count(&shaders[0], Op::Register) == 0);
    assert_spells_out(&[("comp", &source)], &shaders);
}

#[test]
fn one_linked_shader_is_finished_at_several_subgroup_sizes() {
    let source = format!(
        "#extension GL_KHR_shader_subgroup_basic : require\n{}",
        computing("", "words[i].x = gl_SubgroupSize * 1000 + gl_NumSubgroups")
    );
    let mut target = Target::minimal();
    target.subgroup_size = Some(64);
    let shader = preprocessed(&[("comp", &source)], &target).remove(0);
    for (size, stored) in [(8, "value=8004u"), (16, "value=16002u"), (32, "value=32001u")] {
        let mut variant = shader.clone();
        target.subgroup_size = Some(size);
        backend::postprocess(&mut variant, &target).unwrap();
        assert!(variant.module().to_string().contains(stored), "{}", variant.module());
    }
}

#[test]
fn linking_takes_options_and_gives_its_report() {
    let target = Target::scalar();
    let constant = VERTEX.replace("tint + shift", "vec4(tint.xy, 0.25, 1.0)");
    let mut shaders = preprocessed(&[("vert", &constant), ("frag", FRAGMENT)], &target);
    let mut options = Options::default();
    options.exact = true;
    let report = backend::link_with(&mut shaders, &target, &options).unwrap();
    assert_eq!((report.before().components, report.after().components), (4, 2));
}

fn store_at(location: u32) -> impl Fn(&mut Module) -> Progress {
    move |module| {
        let (value, func) = (module.float(0.25), module.functions()[0]);
        let store = Io::output(module, value, location);
        module.at_start(module.entry_block(func)).io(&store);
        Progress::new(true, Keeps::CONTROL_FLOW)
    }
}

#[test]
fn a_pass_cannot_add_io_to_a_side_that_is_laid_out() {
    let target = Target::scalar();
    let mut shaders = preprocessed(&[("vert", VERTEX), ("frag", FRAGMENT)], &target);
    backend::link(&mut shaders, &target).unwrap();
    let error = shaders[0].run_pass(&target, "fog", store_at(5)).unwrap_err();
    assert_eq!(error.to_string(), "the pass `fog` adds the output at location 5, but the vertex stage has its slots");
    assert_eq!(error.kind(), ErrorKind::Options);
    shaders[1].run_pass(&target, "second-attachment", store_at(1)).unwrap();
}

#[test]
fn io_that_no_variable_covers_gets_one_or_an_error() {
    let mut module = Module::read(&glsl("vert", VERTEX)).unwrap();
    store_at(5)(&mut module);
    let words = module.write().unwrap();
    assert_valid(&words);
    assert!(disassemble(&words).contains("Location 5"));
    let func = module.entry_points().next().unwrap().2;
    let (value, vertex) = (module.float(1.0), module.uint(0));
    let mut store = Io::output(&module, value, 6);
    (store.op, store.vertex) = (Op::StorePerVertexOutput, Some(vertex));
    module.at_start(module.entry_block(func)).io(&store);
    assert!(module.write().unwrap_err().to_string().starts_with("no variable covers an access to location 6"));
}

#[test]
fn a_pass_declares_variables_and_reads_memory() {
    let add_fog = |module: &mut Module, func: Func| {
        let (float, offset) = (module.scalar_type(Scalar::F32), module.uint(4));
        let (density, fog) = (module.declare_input(func, 2, float), module.declare_output(func, 1, float));
        let local = module.declare_local(func, float, None);
        let pushed =
            module.global_variables().find_map(|variable| Access::load(module, variable, float, offset)).unwrap();
        let mut b = module.at_start(module.entry_block(func));
        let (density, factor) = (b.load(density), b.access(&pushed));
        b.store(local, density);
        let density = b.load(local);
        let value = b.binary(Op::FMul, density, factor);
        b.store(fog, value);
        Progress::new(true, Keeps::CONTROL_FLOW)
    };
    let declared = "layout(location = 2) in float density; layout(location = 1) out float fog; void main() { fog = density * shift.y;";
    assert_spells_out(
        &[("vert", &VERTEX.replace("void main() {", declared))],
        &with_pass(&[("vert", VERTEX)], 0, add_fog),
    );
}

#[test]
fn a_replacement_inherits_its_decorations() {
    let source = "precision mediump float;
        layout(location = 0) in float x; layout(location = 0) out float y;
        void main() { precise float doubled = x * 2.0; y = doubled; }";
    let mut module = Module::read(&glsl("frag", source)).unwrap();
    module.rewrite(Keeps::CONTROL_FLOW, |b, inst| {
        let [x, _] = b.operands_if(inst, Op::FMul)?;
        let m = b.math();
        Some(m.fsub(x, m.fneg(x)))
    });
    assert_eq!(module.to_string().matches("[RelaxedPrecision, NoContraction]").count(), 2, "{module}");
}

#[test]
fn a_builder_survives_what_happens_to_the_instruction_behind_it() {
    let mut module = Module::read(&glsl("frag", FRAGMENT)).unwrap();
    let before = module.to_string();
    module.rewrite(Keeps::CONTROL_FLOW, |b, inst| {
        b.insert(inst);
        None
    });
    assert_eq!(module.to_string(), before);
    module.rewrite(Keeps::CONTROL_FLOW, |b, inst| {
        let store = b.as_store(inst)?;
        b.remove(inst);
        Some(b.store(store.pointer, store.value))
    });
    module.validate().unwrap();
    assert_eq!(module.to_string(), before);
}

#[test]
fn a_kill_may_stand_in_a_branch() {
    let mut module = Module::read(&glsl("frag", FRAGMENT)).unwrap();
    module.rewrite(Keeps::NONE, |b, inst| {
        let [x, y] = b.operands_if(inst, Op::FOrdGreaterThan)?;
        let is_equal = b.compare(Op::FOrdEqual, x, y);
        b.if_then(is_equal, |b| {
            b.emit_effect(Op::Kill, &[], &[]);
        });
        Some(inst)
    });
    module.validate().unwrap();
    assert_valid(&module.write().unwrap());
}

#[test]
fn clean_up_and_linking_respect_the_effect_of_a_drivers_operation() {
    let add = |module: &mut Module, _| {
        module.rewrite_io(Keeps::CONTROL_FLOW, |b, inst, io| {
            let (None, Some(_)) = (io.built_in, io.value) else { return None };
            let mut twice = |number: u32, effect: DriverEffect| -> Id {
                b.add_driver_operation(9, effect, Some(io.ty), &[]);
                let values = [(); 2].map(|()| b.add_driver_operation(number, effect, Some(io.ty), &[]));
                b.binary(Op::FAdd, values[0], values[1])
            };
            let (pure, read, any) =
                (twice(1, DriverEffect::Pure), twice(2, DriverEffect::Reads), twice(3, DriverEffect::Any));
            let sum = b.math().reduce(Op::FAdd, [pure, read, any].into_iter());
            b.set_arg(inst, 0, sum);
            Some(inst)
        })
    };
    let shaders = with_pass(&[("vert", VERTEX), ("frag", FRAGMENT)], 0, add);
    let numbers = |shader: &Shader| -> Vec<u32> {
        let module = shader.module();
        module.func_insts(shader.function()).filter_map(|inst| Some(module.driver_operation(inst)?.0)).collect()
    };
    assert_eq!((numbers(&shaders[0]), numbers(&shaders[1])), (vec![1, 2, 2, 9, 3, 3], vec![]));
    assert_eq!(shaders[0].to_spirv().unwrap_err().to_string(), "DriverPure cannot be written as SPIR-V");
}

#[test]
fn rules_may_capture_state() {
    let (widest, first) = (8, 100);
    let mut target = Target::minimal();
    target.legal_access_with =
        Some(Callback::new(move |shape: &backend::Shape| shape.bits == 32 && shape.bytes() <= widest));
    target.descriptor_table = Some(Callback::new(move |at: &Binding| first + 10 * at.set + at.binding));
    let declarations =
        "layout(set = 1, binding = 2) uniform texture2D images[4]; layout(binding = 3) uniform sampler linear;";
    let source =
        computing(declarations, "floats[i] = textureLod(sampler2D(images[nonuniformEXT(i & 3)], linear), x.xy, 0.0)");
    let mut shaders =
        preprocessed(&[("comp", &format!("#extension GL_EXT_nonuniform_qualifier : require\n{source}"))], &target);
    backend::postprocess(&mut shaders[0], &target).unwrap();
    let (module, func) = (shaders[0].module(), shaders[0].function());
    assert!(
        module.func_insts(func).filter_map(|inst| module.access(inst)).all(|access| module.lane_count(access.ty) == 2)
    );
    let sample = module.func_insts(func).find_map(|inst| module.texture(inst)).unwrap();
    let (image, sampler) = (sample.descriptor.unwrap(), sample.sampler.unwrap());
    assert_eq!((image.table_index, sampler.table_index, image.is_non_uniform), (Some(112), Some(103), true));
    assert_eq!((module.op(image.index), module.constant_bits(sampler.index)), (Op::BitwiseAnd, Some(0)));
}

#[test]
fn bit_sets_print_by_name() {
    assert_eq!(format!("{:?} {:?}", Semantics::INVARIANT | Semantics::SLOT, Semantics::NONE), "INVARIANT | SLOT NONE");
}
