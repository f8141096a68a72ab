#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec2 inA;

layout(location = 0) out float u;
layout(location = 1) out float v;

void main() {
    gl_Position = vec4(position, 1.0);
    u = inA.x;
    v = inA.y;
}
