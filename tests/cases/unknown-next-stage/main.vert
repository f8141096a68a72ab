#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 inA;
layout(location = 2) in vec4 inB;

layout(location = 3) out vec3 normal;
layout(location = 5) out float one;

void main() {
    gl_Position = vec4(position, exp2(position.y));
    normal = normalize(inA.xyz);
    one = 1.0;
}
