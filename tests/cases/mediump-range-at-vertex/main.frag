#version 310 es
precision mediump float;
layout(location = 0) in highp float height;
layout(location = 0) out vec4 colour;
void main() {
    float near = height;
    colour = vec4(near * 0.5 + 2.0);
}
