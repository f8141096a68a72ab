#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Division by constants of each kind, in each width, with the extreme dividends among the others.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint seeds[64]; };
layout(binding = 1) buffer Out { uvec2 results[64][40]; };

uint mix32(uint x) {
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}

void main() {
    uint id = gl_LocalInvocationIndex, n = 0u;
#define PUT(value) results[id][n++] = unpack32(uint64_t(value))
    uint u = id < 8u ? id - 4u : id < 16u ? 0x7ffffff4u + id : mix32(seeds[id] + id);
    int i = int(u);
    PUT(u / 3u); PUT(u / 7u); PUT(u / 64u); PUT(u / 641u); PUT(u / 0x80000001u); PUT(u / 0xffffffffu);
    PUT(u % 7u); PUT(u % 32u); PUT(u % 1000000007u);
    PUT(i / 3); PUT(i / 7); PUT(i / -5); PUT(i / 16); PUT(i / -2); PUT(i / 0x7fffffff); PUT(i / int(0x80000000u));
    PUT(i % 7); PUT(i % -7); PUT(i % 8); PUT(i % -8);
    PUT(pack64(uvec2(u, ~u) / uvec2(10u, 19u))); PUT(pack64(ivec2(i, ~i) / 6));
    PUT(uint16_t(u) / 7us); PUT(int16_t(i) / -3s); PUT(int16_t(i) % 5s);
    uint64_t x = pack64(uvec2(id < 16u ? 0u - (id & 1u) : mix32(u), u));
    PUT(x / 7ul); PUT(x / 10ul); PUT(x % 0x123456789ul); PUT(x / 0x100000000ul);
    PUT(int64_t(x) / 15l); PUT(int64_t(x) / -1000l); PUT(int64_t(x) % 4096l);
}
