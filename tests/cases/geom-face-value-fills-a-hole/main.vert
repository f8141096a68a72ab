#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 inA;
layout(location = 2) in vec4 inB;

layout(location = 0) out vec3 base;
layout(location = 1) out vec3 detail;

void main() {
    gl_Position = vec4(position, exp2(position.y));
    base = inA.xyz;
    detail = inB.xyz;
}
