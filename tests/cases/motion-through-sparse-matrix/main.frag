#version 460
layout(location = 0) in vec3 tint;
layout(binding = 0) uniform Material { vec3 diffuse; } material;
layout(location = 0) out vec4 colour;
void main() {
    vec3 swapped = mat3(0.0, 0.0, 1.0, -0.0, 1.0, -0.0, 1.0, 0.0, 0.0) * (material.diffuse * tint);
    colour = vec4(sin(swapped), 1.0);
}
