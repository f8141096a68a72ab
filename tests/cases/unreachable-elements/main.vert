#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 inA;
layout(location = 2) in vec4 inB;

layout(location = 0) out vec4 taps[6];
layout(location = 6) flat out uint pick;

void main() {
    gl_Position = vec4(position, exp2(position.y));
    for (int i = 0; i < 6; i++) taps[i] = sin(inA * float(i + 1));
    pick = uint(inB.x * 50.0 + 50.0);
}
