#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 inA;

layout(location = 0) out vec2 plain;
layout(location = 1) out vec2 square;

void main() {
    gl_Position = vec4(position, 1.0);
    plain = inA.xy;
    square = inA.xy * inA.xy;
}
