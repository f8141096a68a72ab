#version 460

layout(location = 0) sample in float u;
layout(location = 1) sample in float v;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(sin(u), cos(v), 0.0, 1.0);
}
