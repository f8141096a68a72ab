#version 460

layout(set = 0, binding = 0) uniform Scene { mat4 shadow; vec4 eye; vec4 tints[4]; } scene;
layout(location = 0) in vec2 uv;
layout(location = 1) flat in vec4 tint;
layout(location = 0) out vec4 color;

void main() {
    color = 0.5 + 0.5 * sin(tint * uv.x + scene.eye * uv.y);
}
