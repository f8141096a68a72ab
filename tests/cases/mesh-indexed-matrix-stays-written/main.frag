#version 460
layout(location = 0) in mat4 columns;
layout(location = 0) out vec4 colour;
void main() { colour = vec4(columns[3].xyz, 1.0); }
