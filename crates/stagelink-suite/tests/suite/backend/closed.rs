//! The minimal target's final form, and what a code generator reads beside it.

use stagelink::ErrorKind;
use stagelink::backend::{
    self, ComputeIds, DepthMode, DescriptorKind, Domain, Operations, Spacing, Target, Topology, Winding,
};
use stagelink::ir::{Binding, BuiltIn, Op, Scalar};
use stagelink_suite::{Judge, try_backend};
use stagelink_testkit::{Case, Dispatch, assert_valid, disassemble};
use stagelink_verify::Verdict;

use super::{SHADERS, count, final_form, finished, glsl, module, preprocessed, validating, verdict};

/// The names in the manual's table of what can remain.
pub fn listed_operations() -> Vec<String> {
    let page = include_str!("../../../../../docs/backend.md");
    let section = page.split_once("### What can remain").unwrap().1.split_once("\n#").unwrap().0;
    let rows = section.lines().filter(|line| line.starts_with('|'));
    rows.flat_map(|row| row.split('`').skip(1).step_by(2)).map(|name| name.replace('_', "").to_lowercase()).collect()
}

#[test]
fn the_manual_lists_every_minimal_operation() {
    let listed = listed_operations();
    let missing: Vec<Op> = Operations::minimal()
        .iter()
        .map(|found| found.0)
        .filter(|op| !listed.contains(&op.name().to_lowercase()))
        .collect();
    assert_eq!(missing, []);
}

#[test]
fn only_words_are_computed_with_and_each_boolean_has_one_use() {
    for (name, _) in SHADERS {
        let shader = final_form(&module(name), &Target::minimal());
        let (module, uses) = (shader.module(), shader.module().use_counts(shader.function()));
        for inst in module.func_insts(shader.function()) {
            let (op, Some(scalar)) = (module.op(inst), module.scalar(module.ty(inst))) else { continue };
            assert!(scalar != Scalar::BOOL || uses.of(inst) == 1, "{name}: {}", module.instruction_text(inst));
            let is_word = module.lane_count(module.ty(inst)) == 1 && matches!(scalar.bits, 1 | 32);
            assert!(
                is_word || !op.is_lanewise() && op != Op::Register || matches!(op, Op::UConvert | Op::SConvert),
                "{name}: {op:?}"
            );
        }
    }
}

#[test]
fn what_cannot_be_lowered_is_refused_by_name() {
    let source = "layout(binding = 0) buffer Data { float x; }; void main() { x = tan(x); }";
    let mut target = Target::minimal();
    target.operations.remove(&[Op::Sin], 32);
    let error = backend::postprocess(&mut preprocessed(&[("comp", source)], &target)[0], &target).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().starts_with("the target has no Sin, which the compute stage needs"), "{error}");
}

#[test]
fn emulated_halves_that_must_round_toward_zero_and_untyped_pointers_are_refused() {
    for (name, missing) in [("convert-toward-zero", "16-bit FAdd"), ("untyped-pointer-phi", "UntypedAccessChainKHR")] {
        let case = Case::all().into_iter().find(|case| case.name == name).unwrap();
        let pipelines = [(case.name.clone(), Case::compile_all(&[case]).remove(0))];
        let lowered = try_backend(&Judge::new(0), &Target::minimal(), &pipelines).to_string();
        assert!(lowered.contains(&format!("the target has no {missing}")), "{lowered}");
    }
}

#[test]
fn what_the_target_has_is_kept() {
    let source = "layout(binding = 0) buffer Data { vec4 x; uvec2 n; };
        void main() { x.x = clamp(x.y, 0.0, 1.0); x.z = mix(x.y, x.z, x.w); umulExtended(n.x, n.y, n.x, n.y); }";
    let mut target = Target::minimal();
    target.operations.insert(&[Op::Saturate, Op::MulHighUnsigned, Op::Fma], 32);
    for (fast_math, products) in [(false, 2), (true, 0)] {
        target.fast_math = fast_math;
        let shader = finished(&[("comp", source)], &target).remove(0);
        assert_eq!([Op::Saturate, Op::MulHighUnsigned, Op::FMul].map(|op| count(&shader, op)), [1, 1, products]);
    }
}

#[test]
fn a_position_divides_alike_whether_or_not_the_divisor_is_constant() {
    let source = "layout(location = 0) in vec4 p; layout(location = 0) out float q;
        void main() { gl_Position = vec4(p.x / 3.0, p.y / 4.0, 0, 1); q = p.z / 7.0; }";
    let text = finished(&[("vert", source)], &Target::minimal())[0].module().to_string();
    assert!(text.contains("reciprocal f32 3.0") && text.matches("reciprocal").count() == 1, "{text}");
}

#[test]
fn compute_ids_come_from_whichever_the_hardware_has() {
    let source = "layout(local_size_x = 3, local_size_y = 5, local_size_z = 2) in;
        layout(binding = 0) buffer Found { uvec4 found[8][8][32][3]; };
        void main() {
            uvec3 at = gl_GlobalInvocationID;
            found[at.z][at.x % 8][at.y + at.x / 8 * 16] = uvec4[](uvec4(at, gl_LocalInvocationIndex), gl_LocalInvocationID.xyzx, gl_WorkGroupID.xyzx);
        }";
    let words = glsl("comp", source);
    let run = |words: &[u32], dispatch: Dispatch| {
        let mut buffers = [vec![0; 8 * 8 * 32 * 48]];
        dispatch.run(words, &mut buffers);
        buffers
    };
    let with_base = Dispatch { base: [1, 1, 2], groups: [3, 2, 2], ..Dispatch::default() };
    // SPIR-V has no base, so a flat index can be written only for a dispatch that starts at 0.
    let (row, cube) =
        (Dispatch { groups: [5, 1, 1], ..Dispatch::default() }, Dispatch { groups: [4, 3, 2], ..Dispatch::default() });
    for (has, dispatches) in [
        (ComputeIds::LOCAL_INDEX, &[row, cube][..]),
        (ComputeIds::LOCAL_ID | ComputeIds::RELATIVE_WORKGROUP_ID, &[with_base]),
        (ComputeIds::LOCAL_INDEX | ComputeIds::WORKGROUP_ID, &[with_base]),
    ] {
        let mut target = validating(Target::minimal());
        target.compute_ids = has;
        let shader = final_form(&words, &target);
        let read = shader.info().built_ins_read;
        assert_eq!(read.contains(&BuiltIn::LocalInvocationId), has.has(ComputeIds::LOCAL_ID));
        assert_eq!(read.contains(&BuiltIn::WorkgroupId), has.has(ComputeIds::WORKGROUP_ID));
        let lowered = shader.to_spirv().unwrap();
        assert_valid(&lowered);
        assert!(dispatches.iter().all(|&dispatch| run(&lowered, dispatch) == run(&words, dispatch)), "{has:?}");
    }
}

const VERTEX: &str =
    "layout(location = 0) in vec4 p; layout(location = 0) out vec4 a; void main() { gl_Position = p; a = p; }";
const FRAGMENT: &str = "layout(location = 0) in vec4 a; layout(location = 0) out vec4 c; void main() { c = a; }";

#[test]
fn vertices_past_the_most_are_not_emitted() {
    let geometry = |bound: &str| {
        format!(
            "layout(triangles, invocations = 2) in; layout(triangle_strip, max_vertices = 3) out;
            layout(location = 0) in vec4 given[]; layout(location = 0) out vec4 a;
            void main() {{
                for (int i = 0; i < {bound}; i++) {{ gl_Position = gl_in[i % 3].gl_Position * float(i / 3 + 1); a = given[i % 3]; EmitVertex(); }}
                EndPrimitive();
            }}"
        )
    };
    let target = validating(Target::minimal());
    let shaders =
        finished(&[("vert", VERTEX), ("geom", &geometry("4 + gl_InvocationID")), ("frag", FRAGMENT)], &target);
    assert_eq!(verdict(&[("vert", VERTEX), ("geom", &geometry("3")), ("frag", FRAGMENT)], &shaders), Verdict::Same);
    let unrolled = geometry("1").replace("EndPrimitive();", &"gl_Position = given[1]; EmitVertex();".repeat(4));
    let unrolled =
        finished(&[("geom", &unrolled.replace("for (int i = 0; i < 1; i++)", "int i = 0;"))], &target).remove(0);
    assert_eq!(count(&unrolled, Op::EmitCountedVertex), 3);
    assert!(unrolled.module().to_string().contains("store_vertex_count 3u #0"));
    let info = unrolled.info();
    assert_eq!((info.input_topology, info.output_topology), (Some(Topology::Triangles), Some(Topology::Triangles)));
    assert_eq!((info.output_vertices, info.invocations, info.domain), (Some(3), Some(2), None));
}

#[test]
fn wide_varyings_cross_as_words() {
    let vertex = VERTEX.replace("out vec4 a", "flat out dvec3 a").replace("a = p;", "a = dvec3(p) * 3.0;");
    let fragment = FRAGMENT.replace("in vec4 a", "flat in dvec3 a").replace("c = a;", "c = vec4(a, 1);");
    let mut vectors = validating(Target::vec4());
    vectors.lower_wide_io = true;
    for target in [validating(Target::minimal()), vectors] {
        let sources = [("vert", &vertex[..]), ("frag", &fragment)];
        let shaders: Vec<_> = sources.iter().flat_map(|&source| finished(&[source], &target)).collect();
        for (module, func) in shaders.iter().map(|shader| (shader.module(), shader.function())) {
            let mut accesses = module.func_insts(func).filter_map(|inst| module.io(inst));
            assert!(
                accesses
                    .all(|io| module.scalar(io.ty).unwrap().bits == 32 && io.component + module.lane_count(io.ty) <= 4)
            );
        }
        assert_eq!(verdict(&sources, &shaders), Verdict::Same);
    }
}

#[test]
fn a_fragment_stage_has_no_pointer_and_says_what_it_does() {
    let fragment = "#extension GL_EXT_demote_to_helper_invocation : require
        layout(location = 0) in vec4 a; layout(location = 0) out vec4 c;
        layout(depth_greater) out float gl_FragDepth;
        layout(set = 1, binding = 3) uniform sampler2D images[2];
        layout(binding = 0) uniform Unused { vec4 unused; };
        layout(binding = 1) buffer Counted { uint counted[]; };
        layout(push_constant) uniform Pushed { layout(offset = 16) vec3 tint; };
        void main() {
            bool was_helper = gl_HelperInvocation;
            if (a.x > 0.7) demote;
            c = texture(images[1], gl_FragCoord.xy / 64.0) * vec4(tint, counted.length()) + float(was_helper);
            gl_FragDepth = min(gl_FragCoord.z + 0.125, 1.0);
            gl_SampleMask[0] = gl_SampleMaskIn[0] | gl_SampleID;
        }";
    let sources = [("vert", VERTEX), ("frag", fragment)];
    let shaders = finished(&sources, &validating(Target::minimal()));
    assert_eq!(verdict(&sources, &shaders), Verdict::Same);
    assert_eq!(count(&shaders[1], Op::IsHelperInvocationEXT), 1);
    let info = shaders[1].info();
    assert_eq!(
        (info.depth, info.discards, info.per_sample, info.push_constants),
        (Some(DepthMode::Greater), true, true, Some(16..28))
    );
    assert_eq!(
        info.built_ins_read,
        [BuiltIn::FragCoord, BuiltIn::SampleId, BuiltIn::SampleMask, BuiltIn::HelperInvocation]
    );
    let descriptors: Vec<_> =
        info.descriptors.iter().map(|it| (it.binding.set, it.binding.binding, it.kind, it.count)).collect();
    assert_eq!(
        descriptors,
        [(0, 1, DescriptorKind::StorageBuffer, Some(1)), (1, 3, DescriptorKind::CombinedImageSampler, Some(2))]
    );
}

#[test]
fn a_descriptor_heap_is_a_binding() {
    let source = "#extension GL_EXT_descriptor_heap : require
        #extension GL_EXT_nonuniform_qualifier : require
        layout(descriptor_heap) uniform texture2D images[];
        layout(descriptor_heap) uniform sampler samplers[];
        layout(descriptor_heap) buffer Data { vec4 x; uint n; } buffers[];
        void main() {
            uint n = buffers[1].n;
            buffers[n].x = textureLod(sampler2D(images[n + 2], samplers[3]), buffers[n].x.zw, 0.0);
        }";
    let shader = finished(&[("comp", source)], &validating(Target::minimal())).remove(0);
    let descriptors: Vec<_> = shader.info().descriptors.iter().map(|it| (it.binding, it.kind, it.count)).collect();
    let resources =
        [DescriptorKind::SampledImage, DescriptorKind::StorageBuffer].map(|kind| (Binding::RESOURCE_HEAP, kind, None));
    assert_eq!(descriptors, [resources[0], resources[1], (Binding::SAMPLER_HEAP, DescriptorKind::Sampler, None)]);
    let words = shader.to_spirv().unwrap();
    assert_valid(&words);
    assert!(!disassemble(&words).contains("DescriptorSet"));
}

#[test]
fn a_length_of_low_precision_is_not_squared_in_it() {
    let source = "precision mediump float; layout(location = 0) in vec2 a; layout(location = 0) out float c;
        void main() { c = length(a) / a.x + 1.0; }";
    let shader = finished(&[("frag", source)], &Target::minimal()).remove(0);
    let text = shader.module().to_string();
    let relaxed: Vec<&str> = text.lines().filter(|line| line.contains("= F") && line.contains("Relaxed")).collect();
    assert!(matches!(relaxed[..], [sum] if sum.contains("FAdd") && sum.contains("1.0")), "{text}");
}

#[test]
fn an_evaluation_stage_says_how_to_tessellate() {
    let source = "layout(quads, fractional_odd_spacing, cw, point_mode) in; void main() { gl_Position = gl_in[0].gl_Position * gl_TessCoord.x; }";
    let info = finished(&[("tese", source)], &Target::minimal())[0].info();
    assert_eq!((info.domain, info.spacing), (Some(Domain::Quads), Some(Spacing::FractionalOdd)));
    assert_eq!((info.winding, info.point_mode), (Some(Winding::Clockwise), true));
    assert_eq!(info.built_ins_read, [BuiltIn::Position, BuiltIn::TessCoord]);
}

#[test]
fn a_gather_keeps_the_offsets_that_are_in_range() {
    let mut target = Target::minimal();
    target.gather_offsets = Some(-4..=3);
    let text = final_form(&module("levels.comp"), &target).module().to_string();
    assert_eq!((text.matches("= ImageGather").count(), text.matches("ConstOffset ").count()), (5, 3), "{text}");
}
