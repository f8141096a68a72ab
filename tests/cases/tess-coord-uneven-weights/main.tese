#version 460

layout(triangles) in;

layout(location = 0) in vec3 base[];
layout(location = 1) in vec3 detail[];
layout(location = 0) out vec3 shade;

#define BLEND(a, b, c) (gl_TessCoord.x * (a) + gl_TessCoord.y * (b) + gl_TessCoord.x * (c))

void main() {
    gl_Position = gl_TessCoord.x * gl_in[0].gl_Position + gl_TessCoord.y * gl_in[1].gl_Position
        + gl_TessCoord.z * gl_in[2].gl_Position;
    shade = sin(BLEND(base[0], base[1], base[2]) + 0.25 + 2.0 * BLEND(detail[0], detail[1], detail[2]));
}
