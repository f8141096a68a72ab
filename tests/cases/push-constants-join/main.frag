#version 460

layout(push_constant) uniform Late { layout(offset = 16) vec4 bias; } late;
layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;

void main() {
    color = 0.5 + 0.5 * sin(tint * uv.x + late.bias * uv.y);
}
