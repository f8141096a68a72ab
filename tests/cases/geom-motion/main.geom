#version 460

layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;

layout(location = 0) in vec3 base[];
layout(location = 1) in vec3 detail[];
layout(location = 0) out vec3 shade;
layout(location = 1) out vec3 shifted;

void main() {
    for (int i = 0; i < 3; i++) {
        gl_Position = gl_in[i].gl_Position;
        shade = base[i] * detail[i];
        shifted = shade + 0.5;
        EmitVertex();
    }
}
