#version 460

layout(location = 0) in vec3 shade;
layout(location = 0) out vec4 color;

void main() {
    color = 0.5 + 0.5 * sin(vec4(shade, 1.0));
}
