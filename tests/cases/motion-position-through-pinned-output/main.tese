#version 450
layout(triangles) in;
layout(constant_id = 0) const int COUNT = 3;
layout(location = 0) patch in vec4 corners[COUNT];
void main() {
    gl_Position = corners[0] * gl_TessCoord.x + corners[1] * gl_TessCoord.y + corners[2] * gl_TessCoord.z;
}
