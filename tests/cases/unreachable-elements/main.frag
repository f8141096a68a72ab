#version 460

layout(location = 0) in vec4 taps[6];
layout(location = 6) flat in uint pick;
layout(location = 0) out vec4 color;

void main() {
    color = 0.5 + 0.5 * sin(taps[pick & 1u]);
}
