#version 460
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 colour;
layout(binding = 0) uniform Material { vec3 diffuse; } material;
layout(location = 0) out vec3 tint;
void main() {
    tint = colour;
    gl_Position = vec4(position.xy * material.diffuse.x, 0.5, 1.0);
}
