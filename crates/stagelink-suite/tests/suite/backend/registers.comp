#version 460
// Phis that swap, rotate, outlive their loop and meet at exits.
layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer In { uint seeds[32]; };
layout(binding = 1) buffer Out { uvec4 results[32][2]; };

void main() {
    uint id = gl_LocalInvocationIndex, rounds = (seeds[id] + id) % 7u;
    uint a = id, b = 100u, c = 200u, previous = 0u, i = 0u;
    do {
        uint held = a;
        a = b;
        b = c;
        c = held;
        previous = i;
    } while (++i < rounds);
    results[id][0] = uvec4(a, b, c, previous);

    uvec2 pair = uvec2(1u, id);
    bool goes_on = true, went_on;
    do {
        went_on = goes_on;
        goes_on = pair.x < 40u;
        for (uint j = 0u; j < rounds; j++) {
            if ((pair.x & 3u) == 1u) { pair = pair.yx + 1u; continue; }
            switch (pair.y & 3u) {
                case 0u: a += b;
                case 1u: b = a ^ j; break;
                case 2u: previous = a; a = b; b = previous;
            }
            if (a > 900u) break;
        }
        pair += uvec2(9u, 8u);
    } while (went_on);
    results[id][1] = uvec4(pair, a + previous, b);
}
