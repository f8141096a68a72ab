// Sums and products of doubles in a loop, which the minimal target computes with words.
layout(binding = 1) buffer Found { dvec4 found[]; };

void main() {
    dvec2 c = dvec2(given[number].xy) * (2.5LF / 4294967296.0LF) - dvec2(2.0LF, 1.25LF);
    precise dvec2 z = c;
    uint rounds = 0;
    for (; rounds < 60 && abs(z.x) < 2.0LF && abs(z.y) < 2.0LF; rounds++) {
        z = dvec2(z.x * z.x - z.y * z.y, 2.0LF * z.x * z.y) + c;
    }
    found[number] = dvec4(z, rounds, floor(z.x * 1000.0LF) + double(floatBitsToUint(float(z.y))));
}
