#version 460
layout(location = 0) in vec3 position;
layout(location = 0) out vec3 place;
void main() {
    place = position;
    gl_Position = vec4(position.xy, 0.5, 1.0);
}
