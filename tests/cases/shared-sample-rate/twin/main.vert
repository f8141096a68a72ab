#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 inA;
layout(location = 2) in vec4 inB;

layout(location = 0) out vec4 choices[2];
layout(location = 2) out float level;

void main() {
    gl_Position = vec4(position, 1.0);
    choices = vec4[](inA, inB);
    level = 0.25;
}
