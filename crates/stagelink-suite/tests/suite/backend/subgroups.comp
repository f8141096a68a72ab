#version 460
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_arithmetic : require
// The size and the masks of a subgroup.
layout(local_size_x = 32) in;
layout(binding = 0) buffer Out { uvec4 results[32][6]; };

void main() {
    uint id = gl_LocalInvocationIndex;
    results[id][0] = gl_SubgroupEqMask;
    results[id][1] = gl_SubgroupLtMask;
    results[id][2] = gl_SubgroupLeMask;
    results[id][3] = gl_SubgroupGtMask;
    results[id][4] = gl_SubgroupGeMask;
    results[id][5] = uvec4(gl_SubgroupSize, gl_SubgroupGeMask[id & 1u], subgroupInclusiveAdd(uvec2(id, 1u)));
}
