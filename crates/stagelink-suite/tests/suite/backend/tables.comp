#version 460
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { uvec4 picks[32]; vec4 found[32]; };
struct Entry { mat2 turn; bool is_lit; float weights[3]; };
const Entry ENTRIES[2] = Entry[](Entry(mat2(1, 2, 3, 4), true, float[](5, 6, 7)), Entry(mat2(8, 9, 10, 11), false, float[](12, 13, 14)));
const vec3 COLORS[5] = vec3[](vec3(1, 0, 0), vec3(0, 2, 0), vec3(0, 0, 3), vec3(4, 5, 6), vec3(7));
void main() {
    uvec4 pick = picks[gl_LocalInvocationIndex] + gl_LocalInvocationIndex;
    Entry own[2] = ENTRIES;
    own[pick.y & 1].turn[pick.z & 1][pick.w & 1] = 20.0;
    vec3 color = COLORS[pick.x % 5] + COLORS[pick.y % 5][pick.z % 3];
    float weight = ENTRIES[pick.x & 1].is_lit ? ENTRIES[pick.y & 1].weights[pick.z % 3] : own[pick.x & 1].turn[pick.w & 1].y;
    found[gl_LocalInvocationIndex] = vec4(color, weight);
}
