#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 inA;
layout(location = 2) in vec4 inB;

layout(constant_id = 0) const int COUNT = 2;
layout(location = 0) out float near;
layout(location = 1) out float far;
layout(location = 2) out float taps[COUNT];

void main() {
    gl_Position = vec4(position, exp2(position.y));
    near = inA.x;
    far = inA.y;
    for (int i = 0; i < COUNT; i++) taps[i] = inB[i & 3];
}
