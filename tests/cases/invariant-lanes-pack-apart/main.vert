#version 460
layout(location = 0) in vec3 position;
layout(location = 1) in int kind;
layout(binding = 0) uniform Scene { vec4 wind; } scene;
layout(location = 0) out float sway;
layout(location = 1) invariant out int material;
void main() {
    sway = length(scene.wind * position.yxzy);
    material = kind;
    gl_Position = vec4(position.xy, 0.5 + 0.25 * position.z, 1.0);
}
