#version 460

layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;

layout(location = 0) in vec2 pair[];
layout(location = 0) out vec4 shade;

void main() {
    precise vec2 blend = pair[0] * gl_in[0].gl_Position.x + pair[1] * gl_in[1].gl_Position.y;
    for (int i = 0; i < 3; i++) {
        gl_Position = gl_in[i].gl_Position;
        shade = vec4(blend.x + blend.y);
        EmitVertex();
    }
}
