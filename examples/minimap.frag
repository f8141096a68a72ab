#version 450
// A second fragment shader for terrain.vert: contour lines.

layout(location = 0) in vec3 worldPosition;
layout(location = 5) in vec4 tint;

layout(location = 0) out vec4 color;

void main() {
    float contour = abs(fract(worldPosition.y * 4.0) - 0.5);
    color = vec4(tint.rgb * smoothstep(0.0, 0.2, contour), tint.a);
}
