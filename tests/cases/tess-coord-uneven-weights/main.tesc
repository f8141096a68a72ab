#version 460

layout(vertices = 3) out;

layout(location = 0) in vec3 base[];
layout(location = 1) in vec3 detail[];
layout(location = 0) out vec3 outBase[];
layout(location = 1) out vec3 outDetail[];

void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    outBase[gl_InvocationID] = sin(base[gl_InvocationID] + base[0]);
    outDetail[gl_InvocationID] = cos(detail[gl_InvocationID] + detail[1]);
    gl_TessLevelOuter = float[](2.0, 2.0, 2.0, 2.0);
    gl_TessLevelInner = float[](2.0, 2.0);
}
