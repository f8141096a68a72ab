#version 460
layout(local_size_x = 8) in;
layout(binding = 0) writeonly buffer Found { vec4 found[8][8]; };
layout(binding = 1) uniform samplerCube cube;
layout(binding = 2) uniform sampler3D volume;
layout(binding = 3) uniform sampler2DArray layers;
layout(binding = 4) uniform samplerCubeArray cubes;
void main() {
    uint i = gl_LocalInvocationIndex;
    // Each face in turn, and steps along one axis of it that pick the level i % 3.
    vec3 face = vec3(equal(uvec3(i % 3), uvec3(0, 1, 2))), direction = face * (i < 4 ? 4.0 : -4.0) + face.yzx * 0.7 + face.zxy * 1.3;
    float texels = float(1 << i % 3);
    found[i][0] = textureGrad(cube, direction, face.yzx * 8.0 * texels / textureSize(cube, 0).x, vec3(0));
    found[i][1] = textureGrad(volume, direction / 9.0, vec3(0), vec3(0, 0, texels / textureSize(volume, 0).z));
    found[i][2] = textureGrad(layers, abs(direction) / 5.0, vec2(texels / textureSize(layers, 0).x, 0), vec2(0));
    found[i][3] = textureLod(cubes, vec4(direction, i % 2), 0.0);
    found[i][4] = vec4(textureSize(layers, int(i) % textureQueryLevels(layers)), 0);
    found[i][5] = vec4(textureSize(volume, int(i) % textureQueryLevels(volume)), 0);
    found[i][6] = textureGatherOffset(layers, abs(direction) / 5.0, ivec2(-2, 3));
    found[i][7] = textureGatherOffsets(layers, abs(direction) / 5.0, ivec2[](ivec2(0, 1), ivec2(5, 0), ivec2(-1, -1), ivec2(2, -6)));
}
