#version 460

layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;

layout(location = 0) in vec3 base[];
layout(location = 1) in vec3 detail[];
layout(location = 0) flat out vec3 shade;
layout(location = 1) out float area;

void main() {
    float whole = length(cross(detail[1] - detail[0], detail[2] - detail[0]));
    for (int i = 0; i < 3; i++) {
        gl_Position = gl_in[i].gl_Position;
        shade = base[i];
        area = whole;
        EmitVertex();
    }
}
