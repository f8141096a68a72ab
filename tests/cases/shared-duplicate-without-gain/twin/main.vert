#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 inA;

layout(location = 0, component = 0) invariant out float steady;
layout(location = 0, component = 1) out float original;
layout(location = 0, component = 2) out float copy;

void main() {
    gl_Position = vec4(position, 1.0);
    steady = inA.x;
    original = inA.y;
    copy = inA.y;
}
