// Numbers of 8 and 16 bits, in arithmetic and in memory.
struct Record { uint8_t byte; int8_t quotient; int16_t word; f16vec2 halves; };
layout(binding = 1) buffer Found { Record found[]; };

void main() {
    uvec4 x = given[number];
    f16vec2 halves = f16vec2(x.zw & 1023) * 0.125hf;
    found[number].byte = uint8_t(x.x) * uint8_t(x.y) >> 1;
    found[number].quotient = int8_t(x.x >> 8) / int8_t(x.y & 63 | 2);
    found[number].word = max(int16_t(x.z), int16_t(x.w)) >> 3;
    found[number].halves = f16vec2(halves.x * halves.y, halves.x - halves.y);
}
