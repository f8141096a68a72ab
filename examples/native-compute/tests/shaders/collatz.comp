// Loops that end at different times, with a switch, a continue, an early return and values that swap.
layout(binding = 1) buffer Found { uvec4 found[]; };

void main() {
    uint n = given[number].x % 5000 + 1, steps = 0, a = 1, b = 2;
    bool passed = false;
    while (n != 1) {
        n = (n & 1) == 0 ? n / 2 : 3 * n + 1;
        if (++steps > 150) return;
        switch (n % 7) {
            case 0: continue;
            case 2: passed = !passed;
            case 5: { uint kept = a; a = b; b = kept; break; }
            default: a += n;
        }
    }
    found[number] = uvec4(steps, a, b, passed);
}
