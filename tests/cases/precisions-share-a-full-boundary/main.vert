#version 450
layout(location = 0) in vec4 position;
layout(location = 0) out vec3 fine;
layout(location = 0, component = 3) out mediump float coarse;
void main() {
    fine = position.xyz;
    coarse = position.w;
    gl_Position = position;
}
