#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Every operation on 64-bit integers, on values of all lengths and both signs.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint seeds[64]; };
layout(binding = 1) buffer Out { uvec2 results[64][32]; };

uint mix32(uint x) {
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}

uint64_t number(uint seed) {
    uint64_t bits = pack64(uvec2(mix32(seed), mix32(seed + 1u))) >> (mix32(seed + 2u) & 63u);
    return (seed & 4u) == 0u ? bits : ~bits;
}

void main() {
    uint id = gl_LocalInvocationIndex, seed = mix32(seeds[id] + id), n = 0u;
#define PUT(value) results[id][n++] = unpack32(uint64_t(value))
    uint64_t x = number(seed), y = id % 16u == 0u ? x : number(mix32(seed));
    int64_t a = int64_t(x), b = int64_t(y);
    PUT(x + y); PUT(x - y); PUT(x * y); PUT(-a); PUT(x & y ^ ~x | y >> 7);
    PUT(x << id); PUT(x >> id); PUT(a >> id); PUT(seed << (x & 31ul));
    PUT(uint(x < y) | uint(x <= y) << 1 | uint(x > y) << 2 | uint(x >= y) << 3 | uint(x == y) << 4);
    PUT(uint(a < b) | uint(a <= b) << 1 | uint(a > b) << 2 | uint(a >= b) << 3 | uint(a != b) << 4);
    PUT(min(x, y)); PUT(max(a, b)); PUT(abs(a)); PUT(sign(a - b)); PUT(clamp(a, -5000000000l, 77l));
    PUT(x / (y | 1ul)); PUT(a % (b | 2l));
    PUT(int64_t(int(seed))); PUT(uint16_t(x));
    PUT(floatBitsToUint(float(x))); PUT(floatBitsToUint(float(a))); PUT(doubleBitsToUint64(double(a)));
    PUT(uint64_t(float(seed) * 1234567.0)); PUT(int64_t(double(int(seed)) * 98765.4321lf));
    u64vec2 pair = u64vec2(x, y);
    for (uint round = 0u; round < (seed & 3u); round++) pair = pair.yx * 3ul + pair;
    PUT(pair.x); PUT(pair.y);
}
