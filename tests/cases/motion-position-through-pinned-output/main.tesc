#version 450
layout(vertices = 3) out;
layout(constant_id = 0) const int COUNT = 3;
layout(location = 0) in vec4 base[];
layout(location = 1) in vec4 shift[];
layout(location = 0) patch out vec4 corners[COUNT];
void main() {
    corners[gl_InvocationID] = base[gl_InvocationID] + shift[gl_InvocationID] * 0.1;
    gl_TessLevelOuter = float[](1.0, 1.0, 1.0, 1.0);
    gl_TessLevelInner = float[](1.0, 1.0);
}
