#version 460

layout(set = 0, binding = 0) uniform Scene { mat4 shadow; vec4 eye; vec4 tints[4]; } scene;
layout(location = 0) in vec4 world;
layout(location = 1) in vec4 shadowed;
layout(location = 2) in vec4 turned;
layout(location = 0) out vec4 color;

void main() {
    color = 0.5 + 0.5 * sin(shadowed * turned * world + scene.eye);
}
