#version 460

layout(location = 0) in vec4 shade;
layout(location = 0) out vec4 color;

void main() {
    color = 0.5 + 0.5 * sin(4.0 * shade);
}
