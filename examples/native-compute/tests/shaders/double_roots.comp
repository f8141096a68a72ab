// Quotients and roots of doubles, also beyond the range of a float.
layout(binding = 1) buffer Found { dvec4 found[]; };

void main() {
    dvec4 x = dvec4(given[number]) + 1.0LF;
    found[number] = dvec4(x.x / x.y, sqrt(x.z), sqrt(x.w * 1e200LF), 1e-250LF / x.x);
}
