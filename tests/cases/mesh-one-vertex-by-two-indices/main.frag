#version 460

layout(location = 0) in float first;
layout(location = 1) in float second;
layout(location = 0) out vec4 color;

void main() {
    color = 0.5 + 0.5 * sin(vec4(first, second, first * second, 1.0));
}
