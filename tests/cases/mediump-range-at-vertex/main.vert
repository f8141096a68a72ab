#version 310 es
layout(location = 0) in vec4 position;
layout(binding = 0) uniform U { mat4 model; };
layout(location = 0) out float height;
void main() {
    height = (model * position).y * 70000.0;
    gl_Position = position;
}
