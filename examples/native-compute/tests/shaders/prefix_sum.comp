// Shared memory, with barriers in a loop and an atomic.
layout(binding = 1) buffer Found { uvec4 found[]; };
shared uint sums[32], odd;

void main() {
    uint own = gl_LocalInvocationIndex;
    sums[own] = given[number].x >> 8;
    if (own == 0) odd = 0;
    barrier();
    atomicAdd(odd, sums[own] & 1);
    for (uint step = 1; step < pushed.x + 19; step *= 2) {
        uint before = own >= step ? sums[own - step] : 0;
        barrier();
        sums[own] += before;
        barrier();
    }
    found[number] = uvec4(sums[own], sums[31], odd, 1);
}
