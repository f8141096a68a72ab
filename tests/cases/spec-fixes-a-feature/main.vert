#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 inA;
layout(location = 2) in vec4 inB;

layout(location = 0) out vec2 uv;
layout(location = 1) out vec4 fog;

void main() {
    gl_Position = vec4(position, exp2(position.y));
    uv = inA.xy;
    fog = inB;
}
