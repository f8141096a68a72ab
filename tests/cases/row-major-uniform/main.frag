#version 460

layout(set = 0, binding = 0, row_major) uniform Scene { mat4 turn; } scene;
layout(location = 0) in vec2 uv;
layout(location = 1) in vec3 axis;
layout(location = 0) out vec4 color;

void main() {
    color = 0.5 + 0.5 * sin(vec4(axis * uv.x, uv.y * scene.turn[3].w));
}
