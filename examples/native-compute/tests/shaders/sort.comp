// A local array in scratch memory, and a small one that becomes selects.
layout(binding = 1) buffer Found { uvec4 found[]; };

void main() {
    uint keys[48], counts[4] = uint[](0, 0, 0, 0);
    for (uint i = 0; i < 48; i++) {
        uint key = given[number + i][i & 3], at = i;
        for (; at > 0 && keys[at - 1] > key; at--) keys[at] = keys[at - 1];
        keys[at] = key;
        counts[key >> 30]++;
    }
    found[number] = uvec4(keys[0], keys[24], keys[number % 48], counts[number & 3]);
}
