#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_scalar_block_layout : require
// Layouts, narrow and wide values, shared and scratch memory, atomics and barriers.
layout(local_size_x = 16) in;
struct Item { vec3 place; float16_t weight; u8vec3 tint; uint8_t kind; i16vec3 steps; double mass; };
layout(binding = 0, scalar) readonly buffer In { Item items[16]; uint8_t bytes[64]; };
layout(binding = 1) uniform Scene { layout(row_major) mat3x2 turns[2]; mat2x3 lift; ivec3 order; float gain; };
layout(binding = 2, scalar) buffer Out { Item copies[16]; uint8_t marks[48]; uint total; int lowest; vec4 sums[16]; };
layout(binding = 3) buffer Tail { uint count; uint tail[]; };
layout(push_constant) uniform Push { layout(offset = 16) vec2 bias; float scales[3]; };
shared struct { bool is_odd; vec3 place; uint16_t half_word; } board[16];
shared uint visits;

void main() {
    uint id = gl_LocalInvocationIndex;
    Item item = items[id ^ 1u];
    item.kind += bytes[id * 3u] + bytes[id * 3u + 1u];
    copies[id] = item;
    marks[id * 3u] = item.tint.z;
    marks[id * 3u + 1u] = item.kind;
    marks[id * 3u + 2u] = uint8_t(id);
    if (id == 0u) visits = 0u;
    board[id].is_odd = (id & 1u) != 0u;
    board[id].place = item.place;
    board[id].half_word = uint16_t(item.steps.y);
    memoryBarrierShared();
    barrier();
    atomicAdd(visits, id);
    barrier();

    vec4 history[24];
    for (uint step = 0u; step < 24u; step++) history[(step + id) % 24u] = vec4(step, id, gain, board[step & 15u].place.y);
    history[id + 1u].yz += bias;
    vec4 sum = history[uint(order.y) % 24u] + history[id + 1u] + history[id];
    sum.xy += turns[id & 1u] * board[15u - id].place + turns[1][id % 3u];
    sum.xyz += lift * bias * scales[id % 3u];
    sums[id] = board[id ^ 3u].is_odd ? sum : vec4(board[id ^ 5u].half_word, visits, sum.zw);
    if (gl_WorkGroupID == uvec3(0u)) {
        atomicAdd(total, id);
        atomicMin(lowest, int(item.steps.x));
        if (id == 0u) atomicCompSwap(count, count, uint(tail.length()));
    }
}
