#version 460

layout(location = 0) in vec3 normal;
layout(location = 4) in vec2 uv;
layout(location = 6) flat in int index;
layout(location = 0) out vec4 color;

void main() {
    color = 0.5 + 0.5 * sin(vec4(normal * uv.x, uv.y * float(index)));
}
