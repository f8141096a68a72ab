#version 460
layout(location = 0) out vec4 color0;
layout(location = 1) out vec4 color1;
layout(binding = 0) uniform Common { mat4 basis; vec4 a; vec4 rows[4]; ivec4 n; } common_data;
layout(location = 0) in mat4x4 mesh4;
void main() {
    color0 = vec4(0.25 + gl_FragCoord.xyxy / 256.0);
    color1 = vec4(0.5);
    color1 += 0.406 * mesh4[3];
}
