#version 460

layout(location = 0) sample in vec4 choices[2];
layout(location = 0) out vec4 color;

void main() {
    color = choices[int(gl_FragCoord.x) & 1];
}
