#version 460
#extension GL_EXT_mesh_shader : require
layout(location = 0) out vec4 color0;
layout(location = 1) out vec4 color1;
struct MESH1_1 { uvec3 m0; };
struct MESH3_ { vec3 m0; };
layout(binding = 0) uniform Common { mat4 basis; vec4 a; vec4 rows[4]; ivec4 n; } common_data;
in MESH1_ { layout(location = 0) flat MESH1_1 m0; } mesh1;
layout(location = 1) in float mesh2;
layout(location = 2) perprimitiveEXT in MESH3_ mesh3;
void main() {
    color0 = vec4(0.25 + gl_FragCoord.xyxy / 256.0);
    color1 = vec4(0.5);
    color1 += 0.322 * vec4(((mesh1.m0.m0.xy.y % 3u == 1u) ? float(1) : mesh3.m0.x), 0, 0, 0);
    color0 += 0.673 * vec4(mix(vec3(1), (sin(mesh3.m0.xyx) + mesh3.m0), clamp(0.42, 0.0, 1.0)), 0);
}
