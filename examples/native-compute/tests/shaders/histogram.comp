// Every integer atomic, in ways whose outcome does not depend on the order.
layout(binding = 1) coherent buffer Found {
    uint bins[64], least, most, anded, ored, xored, product;
    int signed_least, signed_most;
    uint64_t wide;
    uint exchanged[];
};

void main() {
    uvec4 x = given[number];
    atomicAdd(bins[x.x & 63], 1);
    atomicMax(most, x.y);
    atomicMin(least, x.y);
    atomicMin(signed_least, int(x.z));
    atomicMax(signed_most, int(x.z));
    atomicOr(ored, x.x & x.y & x.z & x.w & x.x >> 7 & x.y >> 9 & x.z >> 3);
    atomicAnd(anded, x.x);
    atomicXor(xored, x.w);
    atomicAdd(wide, uint64_t(x.x) << 7);
    atomicExchange(exchanged[number], x.x);
    exchanged[number + 512] = atomicCompSwap(exchanged[number], (x.y & 1) == 0 ? x.x : 0, 9);
    // The word holds the product less one, since it starts as zero.
    for (uint seen = 0, expected = 1; seen != expected;) {
        expected = seen;
        seen = atomicCompSwap(product, expected, (expected + 1) * (x.w | 1) - 1);
    }
}
