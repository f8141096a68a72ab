#version 310 es
precision highp float;
layout(location = 0) flat in highp ivec2 key;
layout(location = 1) flat in mediump vec3 tone;
layout(location = 0) out vec3 colour;
layout(location = 1) out highp ivec2 picked;
void main() {
    colour = tone;
    picked = key;
}
