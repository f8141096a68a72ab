#version 460
#extension GL_EXT_fragment_shader_barycentric : require

layout(location = 0) pervertexEXT in vec2 raw[];
layout(location = 1) pervertexEXT in float weight[];
layout(location = 2) in vec2 copy;
layout(location = 0) out vec4 color;

void main() {
    color = 0.5 + 0.5 * sin(vec4(raw[1] - raw[0], copy * weight[2]));
}
