#version 450
layout(vertices = 3) out;
layout(binding = 0) uniform Scene { int foggy; float level; };
layout(location = 0) patch out float near;
layout(location = 1) patch out float far;
void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    gl_TessLevelOuter = float[](1, 1, 1, 1);
    gl_TessLevelInner = float[](level, level);
    if (foggy != 0) {
        near = sin(gl_in[0].gl_Position.x);
        far = cos(gl_in[0].gl_Position.y);
    }
}
