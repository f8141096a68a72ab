#version 310 es
layout(location = 0) in vec4 position;
layout(location = 0) flat out vec3 reach;
void main() {
    reach = position.xyz * 900.0;
    gl_Position = position;
}
