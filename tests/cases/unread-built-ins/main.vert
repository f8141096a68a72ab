#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 inA;
layout(location = 2) in vec4 inB;

layout(location = 0) out vec3 base;

void main() {
    gl_Position = vec4(position, exp2(position.y));
    gl_PointSize = cosh(inB.x);
    gl_ClipDistance[0] = atan(inB.y);
    base = inA.xyz;
}
