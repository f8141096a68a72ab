#version 460

layout(location = 2) sample in float level;
layout(location = 0) out vec4 color;

void main() {
    color = fract(gl_FragCoord * level);
}
