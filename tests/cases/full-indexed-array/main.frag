#version 460

layout(location = 4) in vec4 taps[3];
layout(location = 9) flat in uint pick;
layout(location = 0) out vec4 color;

void main() {
    color = 0.5 + 0.5 * sin(taps[pick]);
}
