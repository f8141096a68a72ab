#version 310 es
precision mediump float;
layout(location = 0) flat in vec3 reach;
layout(location = 0) out vec4 colour;
void main() {
    colour = vec4(normalize(reach).y);
}
