#version 460
// Offsets of samples that take one level, chosen in each of the three ways.
layout(binding = 0) uniform sampler2D plain;
layout(location = 0) out vec4 colors[3];

void main() {
    vec2 size = vec2(textureSize(plain, 0)), at = (gl_FragCoord.xy + 0.3) / size / 4.0;
    colors[0] = textureOffset(plain, at, ivec2(1, -2));
    colors[1] = textureLodOffset(plain, at, 1.0, ivec2(-1, 1));
    colors[2] = textureGradOffset(plain, at, vec2(0.5, 0.0) / size, vec2(0.0, 0.25) / size, ivec2(2, 1));
}
