#version 460

layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;

layout(location = 0) in vec2 plain[];
layout(location = 1) in vec2 square[];
layout(location = 0) out vec4 shade;

void main() {
    vec2 blend = mix(square[0], square[1], 0.5 + 0.1 * sin(gl_in[2].gl_Position.x));
    vec2 turned = mat2(2.0, 0.0, 3.0, 5.0) * blend;
    for (int i = 0; i < 3; i++) {
        gl_Position = gl_in[i].gl_Position;
        shade = vec4(plain[i], turned);
        EmitVertex();
    }
}
