#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 inA;
layout(location = 2) in vec4 inB;

layout(set = 0, binding = 0) uniform Scene { mat4 shadow; vec4 eye; vec4 tints[4]; } scene;
layout(location = 0) out vec2 uv;
layout(location = 1) flat out vec4 tint;

void main() {
    gl_Position = vec4(position, exp2(position.y));
    uv = inA.xy;
    tint = scene.tints[uint(inB.x * 50.0 + 50.0) & 3u];
}
