// A generator and a modular power in 64 bits.
layout(binding = 1) buffer Found { u64vec4 found[]; };

void main() {
    uvec4 x = given[number];
    uint64_t state = packUint2x32(x.xy), modulus = x.z | 3, power = 1, base = state % modulus;
    for (uint bits = x.w & 255; bits != 0; bits >>= 1) {
        if ((bits & 1) != 0) power = power * base % modulus;
        base = base * base % modulus;
        state = (state ^ state >> 29) * 0x5851f42d4c957f2dUL + pushed.w;
    }
    found[number] = u64vec4(power, state, int64_t(state) / -1000003L, int64_t(state) >> (x.w >> 26));
}
