#version 450
layout(location = 0) in vec4 position;
layout(location = 1) in vec4 offset;
layout(location = 0) out vec4 base;
layout(location = 1) out vec4 shift;
void main() {
    base = position;
    shift = offset;
}
