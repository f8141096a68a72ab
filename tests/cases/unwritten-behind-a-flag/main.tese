#version 450
layout(triangles) in;
layout(binding = 0) uniform Scene { int foggy; float level; };
layout(location = 0) patch in float near;
layout(location = 1) patch in float far;
layout(location = 0) out float fog;
void main() {
    vec3 at = gl_TessCoord;
    gl_Position = at.x * gl_in[0].gl_Position + at.y * gl_in[1].gl_Position + at.z * gl_in[2].gl_Position;
    fog = at.x * mix(0.5, near * far, foggy != 0);
}
