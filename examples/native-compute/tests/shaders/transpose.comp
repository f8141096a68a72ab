// Structs and row-major matrices, copied whole through shared memory.
struct Item { mat3x2 m; bool is_odd; uvec3 tag; };
layout(binding = 1, row_major) buffer Found { Item found[]; };
shared Item items[32];

void main() {
    uvec4 x = given[number];
    items[gl_LocalInvocationIndex] = Item(transpose(mat2x3(unit(x), unit(~x).xy)), (x.w & 1) == 1, x.zyx);
    barrier();
    found[number] = items[31 - gl_LocalInvocationIndex];
}
