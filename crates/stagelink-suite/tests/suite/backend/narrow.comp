#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { uvec4 words[32]; u8vec4 bytes[32]; i16vec2 shorts[32]; vec4 floats[32]; };
void main() {
    uint i = gl_LocalInvocationIndex;
    u8vec4 sum = bytes[i];
    i16vec2 least = shorts[i];
    f16vec2 halves = f16vec2(i, 0.25);
    double third = double(i) / 3.0;
    bvec2 seen = bvec2(false);
    for (uint k = 0; k < (words[i].x & 3); k++) {
        sum = sum.yzwx * uint8_t(3) + unpack8(words[i].y);
        least = min(least, unpack16(int(words[k].z)));
        halves = halves.yx * float16_t(0.5);
        third = third * 1.5 - double(k);
        seen = notEqual(seen, lessThan(sum.xy, u8vec2(100)));
    }
    switch (int(sum.x & uint8_t(3))) {
        case 0: least.x++; break;
        case 2: least.y--; break;
    }
    bytes[i] = sum;
    shorts[i] = any(seen) ? least : -least;
    words[i].w = pack32(sum.wzyx) ^ packFloat2x16(halves);
    float whole;
    int exponent;
    floats[i] = vec4(modf(float(third), whole), whole, frexp(float(i) + 0.5, exponent), exponent);
}
