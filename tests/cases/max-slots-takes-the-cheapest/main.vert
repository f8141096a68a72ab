#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 inA;
layout(location = 2) in vec4 inB;

layout(set = 0, binding = 0) uniform Scene { mat4 shadow; vec4 eye; vec4 tints[4]; } scene;
layout(location = 0) out vec4 world;
layout(location = 1) out vec4 shadowed;
layout(location = 2) out vec4 turned;

void main() {
    gl_Position = vec4(position, exp2(position.y));
    world = inA;
    shadowed = scene.shadow * world;
    turned = mat3x4(scene.shadow) * world.zyx;
}
