//! Every kind of resource is made up, and what is written to it is compared.

use crate::pipelines::{FRAGMENT, VERTEX, notices};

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
        notices(&[VERTEX, &source], "a = extra * tint", "a = extra.yxwz * tint", "in colour 0");
    }
}

#[test]
fn input_attachments_differ_from_each_other() {
    let declaration = "layout(input_attachment_index = 1, binding = 1) uniform subpassInput t[2];";
    notices(&[VERTEX, &fragment(declaration, "colour = subpassLoad(t[1]);")], "t[1]", "t[0]", "in colour 0");
}

#[test]
fn storage_images_are_compared() {
    for format in ["rgba32f", "rgba16f", "rgba8", "rg16_snorm"] {
        let declaration = format!("layout(binding = 1, {format}) uniform image2D t;");
        let source = fragment(&declaration, "colour = b; imageStore(t, ivec2(gl_FragCoord.xy), a);");
        notices(&[VERTEX, &source], ".xy), a)", ".xy), a * 1.1)", "of set 0 binding 1 differ");
    }
}

#[test]
fn addresses_lead_to_memory_that_is_read_and_compared() {
    let declarations = "layout(buffer_reference) buffer Leaf { vec4 value; vec4 result; };
        layout(buffer_reference) buffer Root { Leaf leaf; }; layout(push_constant) uniform P { Root root; };";
    let source = fragment(declarations, "colour = a * root.leaf.value; root.leaf.result = root.leaf.value + 1;");
    notices(&[VERTEX, &source], "a * root.leaf.value", "a * root.leaf.value.yxzw", "in colour 0");
    notices(&[VERTEX, &source], "value + 1", "value + 2", "of addressed memory differ");
}

#[test]
fn later_targets_second_sources_and_written_depth_are_compared() {
    for (declaration, target, detail) in [
        ("layout(location = 2) out vec4 other;", "other", "in colour 2"),
        ("layout(location = 0, index = 1) out vec4 other;", "other", "in colour 0"),
        ("", "gl_FragDepth", "in depth"),
    ] {
        let source = fragment(
            declaration,
            &format!("colour = a; {target} = b{} / 4;", if declaration.is_empty() { ".x" } else { "" }),
        );
        notices(&[VERTEX, &source], "/ 4", "/ 5", detail);
    }
}
