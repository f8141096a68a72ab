// Division by variables and constants, and the functions of bits.
layout(binding = 1) buffer Found { uvec4 found[]; };

void main() {
    uvec4 x = given[number];
    uint d = max(x.y >> (x.z & 31), 1), carry, high, low;
    int e = int(d >> 1 | 2) * (int(x.w & 2) - 1);
    umulExtended(x.x, x.y, high, low);
    found[4 * number] = uvec4(x.x / d, x.x % d, int(x.x) / e, x.w / pushed.x);
    found[4 * number + 1] = uvec4(x.x / 7, int(x.y) / -10, uaddCarry(x.x, x.y, carry), high ^ low);
    found[4 * number + 2] = uvec4(bitCount(x.x), findMSB(e), findLSB(x.y << 9), bitfieldReverse(x.z));
    found[4 * number + 3] = uvec4(bitfieldExtract(int(x.x), int(x.y & 15), 9), bitfieldInsert(x.x, x.y, 3, 11), abs(e), carry);
}
