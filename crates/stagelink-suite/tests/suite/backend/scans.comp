#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_subgroup_extended_types_int16 : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer Given { uint common_word; uvec2 given[32]; };
layout(binding = 1) writeonly buffer Found { uvec4 found[32][7]; };
void main() {
    uint i = gl_LocalInvocationIndex, lane = gl_SubgroupInvocationID, x = given[i].x * 2654435761u + i;
    uint up = subgroupShuffleUp(x, 1), down = subgroupShuffleDown(x, 2);
    found[i][0] = uvec4(subgroupShuffleXor(x, 3), lane >= 1 ? up : 0, lane + 2 < gl_SubgroupSize ? down : 0, subgroupBroadcast(x, 1));
    found[i][1] = uvec4(subgroupQuadBroadcast(x, 2), subgroupQuadSwapHorizontal(x), subgroupQuadSwapVertical(x), subgroupQuadSwapDiagonal(x));
    found[i][2] = uvec4(unpack32(subgroupShuffleXor(pack64(uvec2(x, i)), 1)), subgroupShuffleXor(uint16_t(x), 2), subgroupShuffleXor(x > 1u << 31, 1));
    if (i % 3 == 0) return;
    uvec4 ballot = subgroupBallot(i % 4 != 1);
    found[i][3] = uvec4(subgroupBallotBitCount(ballot), subgroupBallotInclusiveBitCount(ballot), subgroupBallotExclusiveBitCount(ballot),
        subgroupBallotFindLSB(ballot) + 256 * subgroupBallotFindMSB(ballot));
    found[i][4] = uvec4(subgroupElect(), int(subgroupAll(i < 20)) + 2 * int(subgroupAny(i == 10)), subgroupAllEqual(uvec2(i / 16, 3)),
        int(subgroupInverseBallot(ballot)) + 2 * int(subgroupBallotBitExtract(ballot, 2)));
    found[i][5] = uvec4(subgroupAdd(x), subgroupExclusiveMin(int16_t(x)), subgroupInclusiveXor(x), subgroupClusteredMax(x, 4));
    found[i][6] = uvec4(unpack32(subgroupExclusiveAdd(uint64_t(x) << 7)), subgroupInclusiveAdd(float(i)),
        subgroupMax(common_word) + subgroupBroadcastFirst(x));
}
