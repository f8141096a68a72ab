#version 460

layout(set = 0, binding = 0) uniform Scene { mat4 shadow; vec4 eye; vec4 tints[4]; } scene;
layout(location = 0) in vec3 world;
layout(location = 1) in vec3 view;
layout(location = 0) out vec4 color;

void main() {
    color = 0.5 + 0.5 * sin(vec4(normalize(view) * cos(scene.tints[0].xyz - world), scene.eye.w));
}
