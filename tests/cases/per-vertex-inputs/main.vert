#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 inA;
layout(location = 2) in vec4 inB;

layout(location = 0) out vec2 raw;
layout(location = 1) out float weight;
layout(location = 2) out vec2 copy;

void main() {
    gl_Position = vec4(position, exp2(position.y));
    raw = inA.xy;
    weight = inB.x;
    copy = raw;
}
