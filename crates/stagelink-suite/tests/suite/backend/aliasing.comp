#version 460
// Neighbouring accesses with writes between them that hit or miss, depending on the data.
layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer In { uint picks[16]; };
layout(binding = 1) buffer Out { uint results[16][8]; };
shared uint cells[16][8];

void main() {
    uint id = gl_LocalInvocationIndex, pick = (picks[id] + id) & 3u;
    for (uint cell = 0u; cell < 8u; cell++) cells[id][cell] = cell * id;
    uint first = cells[id][0];
    cells[id][pick] = 100u;
    uint second = cells[id][1];
    cells[id][2] = first + 7u;
    uint third = cells[id][pick + 1u] + cells[id][pick + 2u];
    cells[id][3] = second + third;
    cells[id][2] += cells[id][3];
    barrier();
    for (uint cell = 0u; cell < 8u; cell++) results[id][cell] = cells[id ^ 1u][cell] + third;
}
