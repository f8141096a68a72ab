#version 460

layout(set = 0, binding = 0) uniform Scene { mat4 shadow; vec4 eye; vec4 tints[4]; } scene;
layout(location = 0) in vec3 world;
layout(location = 1) in vec4 shadowed;
layout(location = 0) out vec4 color;

void main() {
    color = 0.5 + 0.5 * sin(shadowed * vec4(world * world, scene.eye.x));
}
