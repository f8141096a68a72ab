#version 450
layout(location = 0) in vec4 position;
layout(location = 0) flat out float level;
void main() {
    level = -0.0;
    gl_Position = position;
}
