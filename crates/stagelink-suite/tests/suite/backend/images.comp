#version 460
// Image atomics, and arrays of descriptors.
layout(local_size_x = 8) in;
layout(binding = 0, r32i) uniform iimage2D counts;
layout(binding = 1, r32ui) uniform uimage2D marks[2];
layout(binding = 2) uniform Tint { ivec4 tint; } tints[2];
layout(binding = 3) buffer Out { ivec4 results[8]; } outputs[2];

void main() {
    int id = int(gl_LocalInvocationIndex);
    imageAtomicAdd(counts, ivec2(id & 1, 1), id);
    imageAtomicMax(marks[1], ivec2(0, id & 1), uint(id) * 1000u);
    outputs[1].results[id] = tints[tints[0].tint.x & 1].tint + id;
}
