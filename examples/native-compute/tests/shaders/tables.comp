// Constant tables, and packing.
layout(binding = 1) buffer Found { uvec4 found[]; };
const uint PRIMES[12] = uint[](2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37);
const vec2 CORNERS[4] = vec2[](vec2(0.25, -1), vec2(0.75, 3), vec2(-0.125, 1024), vec2(1, 0.001953125));

void main() {
    uvec4 x = given[number];
    vec2 corner = CORNERS[x.y & 3];
    found[number] = uvec4(PRIMES[x.x % 12] * PRIMES[pushed.z], packHalf2x16(corner), packSnorm2x16(corner), packUnorm4x8(unit(x)));
}
