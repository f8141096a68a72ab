#version 460
layout(location = 0) in vec3 position;
layout(binding = 0) uniform Scene { mat4 planes; } scene;
layout(location = 0) out vec4 distances;
void main() {
    distances = scene.planes * position.xyzx;
    gl_Position = vec4(position.xy, 0.5 + 0.25 * position.z, 1.0) * (1.5 + 0.5 * position.y);
}
