#version 450
layout(location = 0) in vec3 fine;
layout(location = 0, component = 3) in mediump float coarse;
layout(location = 0) out vec4 colour;
void main() {
    colour = vec4(fine, coarse);
}
