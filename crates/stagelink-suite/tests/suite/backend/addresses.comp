#version 460
#extension GL_EXT_buffer_reference : require
// Buffer device addresses that are indexed, chosen and carried round a loop, in a module without Int64.
layout(local_size_x = 8) in;
layout(buffer_reference, buffer_reference_align = 16) readonly buffer Table { vec4 head; uint words[8]; mat2 turn; };
layout(push_constant) uniform Push { Table first; Table second; };
layout(binding = 0) buffer Out { vec4 results[8]; };

void main() {
    uint id = gl_LocalInvocationIndex;
    Table table = id < 4u ? first : second, other = first;
    vec4 sum = table.head;
    for (uint round = 0u; round < id; round++) {
        sum.xy += other.turn * sum.zw + float(other.words[round] & 7u);
        Table held = other;
        other = table;
        table = held;
    }
    results[id] = sum;
}
