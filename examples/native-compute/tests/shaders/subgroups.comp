// Totals that are the same for any size of a subgroup.
layout(binding = 1) buffer Found { uvec4 found[]; };

void main() {
    uvec4 x = given[number];
    uint sum = subgroupAdd(x.x), most = subgroupMax(x.y), odd = subgroupBallotBitCount(subgroupBallot((x.z & 1) == 1));
    if (subgroupElect()) {
        atomicAdd(found[number / 32].x, sum);
        atomicMax(found[number / 32].y, most);
        atomicAdd(found[number / 32].z, odd);
        atomicAdd(found[number / 32].w, gl_SubgroupSize);
    }
    found[16 + number].x = subgroupInclusiveAdd(x.w) - subgroupExclusiveAdd(x.w);
}
