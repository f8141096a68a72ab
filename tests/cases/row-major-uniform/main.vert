#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 inA;
layout(location = 2) in vec4 inB;

layout(set = 0, binding = 0, row_major) uniform Scene { mat4 turn; } scene;
layout(location = 0) out vec2 uv;
layout(location = 1) out vec3 axis;

void main() {
    gl_Position = vec4(position, exp2(position.y));
    uv = inA.xy;
    axis = scene.turn[1].xyz;
}
