#version 460

layout(constant_id = 0) const int COUNT = 2;
layout(location = 0) in float near;
layout(location = 1) in float far;
layout(location = 2) in float taps[COUNT];
layout(location = 0) out vec4 color;

void main() {
    color = 0.5 + 0.5 * sin(vec4(near, far, taps[0], taps[COUNT - 1]));
}
