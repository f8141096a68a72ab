#version 460
// Projection, and the offsets of fetches and gathers.
layout(binding = 0) uniform sampler2D plain;
layout(binding = 1) uniform sampler2DArray layers;
layout(binding = 2) uniform sampler2DShadow depths;
layout(binding = 3) uniform sampler3D volume;
layout(location = 0) in vec4 at;
layout(location = 0) out vec4 colors[4];

void main() {
    vec4 projected = vec4(at.xyz, 2.0 + sin(at.w));
    ivec2 texel = ivec2(gl_FragCoord.xy) & 1;
    // A quarter of a texel from where a gather's footprint changes.
    vec2 inside = (vec2(gl_FragCoord.xy) + 0.25) / vec2(textureSize(plain, 0));
    colors[0] = textureProj(plain, projected) + textureProjLod(volume, projected, 0.0) + textureProj(depths, projected);
    colors[1] = texelFetchOffset(layers, ivec3(texel + 1, 0), 0, ivec2(1, -1));
    colors[2] = textureGatherOffset(plain, inside, ivec2(-2, 1), 1);
    colors[3] = textureGatherOffsets(plain, inside, ivec2[](ivec2(0, 1), ivec2(2, 0), ivec2(-1, -3), ivec2(1, 1)));
}
