#version 460

layout(location = 0) in vec2 uv;
layout(location = 3) in float fade;
layout(location = 0) out vec4 color;

void main() {
    color = 0.5 + 0.5 * sin(vec4(uv, fade, 1.0));
}
