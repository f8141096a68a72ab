#version 310 es
layout(location = 0) in vec4 position;
layout(location = 1) in int id;
layout(location = 0) flat out ivec2 key;
layout(location = 1) flat out mediump vec3 tone;
void main() {
    float level = float(id);
    key = ivec2(gl_VertexIndex, int(level));
    tone = vec3(level);
    gl_Position = position;
}
