//! Every kind of resource is made up, and what is written to it is compared.

use stagelink_verify::Verdict;

use crate::pipelines::{FRAGMENT, VERTEX, both_notice, expect, expect_with, notices, options};

fn fragment(declarations: &str, body: &str) -> String {
    let extensions =
        "\n#extension GL_EXT_nonuniform_qualifier : require\n#extension GL_EXT_buffer_reference : require\n";
    let source = FRAGMENT.replacen('\n', extensions, 1).replace("colour = a + 2 * b;", body);
    source.replace("void main", &format!("{declarations}\nvoid main"))
}

#[test]
fn each_kind_of_image_varies_with_its_coordinates() {
    for (declaration, read) in [
        ("sampler1D t", "texture(t, a.x)"),
        ("sampler2DArray t", "texture(t, a.xyz)"),
        ("usampler2D t", "vec4(texture(t, a.xy))"),
        ("sampler3D t", "texture(t, a.xyz)"),
        ("samplerCubeArray t", "texture(t, a)"),
        ("sampler2DShadow t", "vec4(texture(t, a.xyz))"),
        ("sampler2DMS t", "texelFetch(t, ivec2(abs(a.xy) * 40), 1)"),
        ("samplerBuffer t", "texelFetch(t, int(abs(a.x) * 500))"),
        ("sampler2D t[]", "texture(t[nonuniformEXT(int(gl_FragCoord.x) % 4)], a.xy)"),
        (
            "texture2D t; layout(set = 2, binding = 0) uniform samplerShadow s",
            "vec4(texture(sampler2DShadow(t, s), a.xyz))",
        ),
    ] {
        let source = fragment(&format!("layout(binding = 1) uniform {declaration};"), &format!("colour = {read};"));
        both_notice(&[VERTEX, &source], "a = extra * tint", "a = extra.yxwz * tint", "colour.");
    }
}

#[test]
fn input_attachments_differ_from_each_other() {
    let declaration = "layout(input_attachment_index = 1, binding = 1) uniform subpassInput t[2];";
    let source = fragment(declaration, "int i = 0; colour = subpassLoad(t[i]) - subpassLoad(t[1 - i]);");
    both_notice(&[VERTEX, &source], "i = 0", "i = 1", "colour.");
}

#[test]
fn storage_images_are_compared() {
    for format in ["rgba32f", "rgba16f", "rgba8", "rg16_snorm"] {
        let declaration = format!("layout(binding = 1, {format}) uniform image2D t;");
        let source = fragment(&declaration, "colour = b; imageStore(t, ivec2(gl_FragCoord.xy), a);");
        both_notice(&[VERTEX, &source], ".xy), a)", ".xy), a * 1.1)", "stored in t[texel");
    }
}

#[test]
fn addresses_lead_to_memory_that_is_read_and_compared() {
    let declarations = "layout(buffer_reference) buffer Leaf { vec4 value; vec4 result; };
        layout(buffer_reference) buffer Root { Leaf leaf; }; layout(push_constant) uniform P { Root root; };";
    let source = fragment(declarations, "colour = a * root.leaf.value; root.leaf.result = root.leaf.value + 1;");
    both_notice(&[VERTEX, &source], "a * root.leaf.value", "a * root.leaf.value.yxzw", "colour.");
    both_notice(&[VERTEX, &source], "value + 1", "value + 2", "stored in address");
}

#[test]
fn an_address_that_is_not_aligned_binds_nothing() {
    let declarations = "#extension GL_EXT_buffer_reference_uvec2 : require
        layout(buffer_reference, buffer_reference_align = 16) buffer Leaf { vec4 value; };
        layout(push_constant) uniform P { Leaf leaf; };";
    let source = fragment(&format!("\n{declarations}"), "colour = a * leaf.value;");
    let aligned = "Leaf(uvec2(leaf) & uvec2(~15u, ~0u)).value";
    expect(&[VERTEX, &source], &[("leaf.value", aligned)], Verdict::Same, "values");
}

#[test]
fn the_faces_of_a_cube_are_square_and_only_its_direction_counts() {
    let body = "colour = textureLod(sky, a.xyz, 0) * textureSize(sky, 0).x;";
    let source = fragment("layout(binding = 1) uniform samplerCube sky;", body);
    expect(&[VERTEX, &source], &[("0).x;", "0).y;")], Verdict::Same, "values");
    let lowered = options(|o| o.lowered = true);
    expect_with(&lowered, &[VERTEX, &source], &[("a.xyz", "2 * a.xyz")], Verdict::Same, "values");
    expect_with(&lowered, &[VERTEX, &source], &[("a.xyz", "a.yxz")], Verdict::Different, "colour.");
}

#[test]
fn later_targets_second_sources_and_written_depth_are_compared() {
    for (declaration, target, detail) in [
        ("layout(location = 2) out vec4 other;", "other", "other.x"),
        ("layout(location = 0, index = 1) out vec4 other;", "other", "other.x"),
        ("", "gl_FragDepth", "FragDepth"),
    ] {
        let source = fragment(
            declaration,
            &format!("colour = a; {target} = b{} / 4;", if declaration.is_empty() { ".x" } else { "" }),
        );
        both_notice(&[VERTEX, &source], "/ 4", "/ 5", detail);
    }
}

#[test]
fn a_sample_depends_on_each_of_its_operands() {
    let declarations = "layout(binding = 1) uniform texture2D t; layout(binding = 2) uniform sampler s[2];";
    for (right, wrong) in [
        ("texture(sampler2D(t, s[0]), a.xy)", "texture(sampler2D(t, s[1]), a.xy)"),
        ("texture(sampler2D(t, s[0]), a.xy)", "textureLod(sampler2D(t, s[0]), a.xy, 0)"),
        ("texture(sampler2D(t, s[0]), a.xy, b.x)", "texture(sampler2D(t, s[0]), a.xy, b.y)"),
        ("textureGrad(sampler2D(t, s[0]), a.xy, b.xy, b.zw)", "textureGrad(sampler2D(t, s[0]), a.xy, b.zw, b.xy)"),
        (
            "textureOffset(sampler2D(t, s[0]), a.xy, ivec2(1, 0))",
            "textureOffset(sampler2D(t, s[0]), a.xy, ivec2(0, 1))",
        ),
        ("textureGather(sampler2D(t, s[0]), a.xy, 1)", "textureGather(sampler2D(t, s[0]), a.xy, 2)"),
        ("textureProj(sampler2D(t, s[0]), a)", "textureProj(sampler2D(t, s[0]), a.xyz)"),
    ] {
        let body = format!("colour = {right} + texture(sampler2D(t, s[1]), b.xy);");
        notices(&[VERTEX, &fragment(declarations, &body)], right, wrong, "colour.");
    }
}

#[test]
fn memory_is_made_up_by_how_it_is_used() {
    let declaration = "layout(binding = 1) uniform Words { uvec4 words[2]; };";
    let source = fragment(declaration, "colour = a + uintBitsToFloat(words[1]);");
    // As small integers, these floats would vanish in the sum.
    let wrong = "clamp(uintBitsToFloat(words[1]), 0.5, 0.6) * step(0.1, uintBitsToFloat(words[1])) * step(uintBitsToFloat(words[1]), vec4(1))";
    let right = wrong.replace("0.6", "0.7");
    notices(&[VERTEX, &source.replace("uintBitsToFloat(words[1])", &right)], &right, wrong, "words[1]");
}

#[test]
fn an_operation_that_is_not_modelled_depends_on_its_operands() {
    let source = FRAGMENT.replacen('\n', "\n#extension GL_EXT_ray_query : require\n", 1).replace(
        "void main() { colour = a + 2 * b;",
        "layout(binding = 1) uniform accelerationStructureEXT scene;
        void main() {
            rayQueryEXT query; rayQueryInitializeEXT(query, scene, 0, 255, a.xyz, 0, b.xyz, 9);
            while (rayQueryProceedEXT(query)) {}
            colour = vec4(rayQueryGetIntersectionTEXT(query, true));",
    );
    notices(&[VERTEX, &source], "0, b.xyz", "0, b.xzy", "colour.");
}
