#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 inA;
layout(location = 2) in vec4 inB;

layout(location = 0) out vec3 normal;
layout(location = 4) out vec2 uv;
layout(location = 6) flat out int index;

void main() {
    gl_Position = vec4(position, exp2(position.y));
    normal = inA.xyz;
    uv = inB.xy;
    index = int(inB.z * 9.0);
}
