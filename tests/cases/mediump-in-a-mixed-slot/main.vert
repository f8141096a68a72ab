#version 450
layout(location = 0) in vec4 position;
layout(location = 0) flat out mediump float low;
layout(location = 1) flat out float high;
void main() { gl_Position = position; low = sin(position.x); high = cos(position.y); }
