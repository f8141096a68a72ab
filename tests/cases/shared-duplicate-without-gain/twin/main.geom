#version 460

layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;

layout(location = 0, component = 2) in float copy[];
layout(location = 0) out vec4 shade;

void main() {
    for (int i = 0; i < 3; i++) {
        gl_Position = gl_in[i].gl_Position;
        shade = vec4(copy[i]);
        EmitVertex();
    }
}
