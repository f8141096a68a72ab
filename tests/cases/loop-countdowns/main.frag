#version 450
layout(location = 0) in vec3 v;
layout(location = 0) out vec4 colour;
void main() {
    int n = int(abs(v.x) * 20.0) % 5;
    float sum = 0.0;
    uvec2 naga = uvec2(~0u), tint = uvec2(~0u), needed = uvec2(~0u);
    for (int i = 0;; i++) {
        if (all(equal(uvec2(0), naga))) break;
        naga -= uvec2(naga.y == 0u ? 1u : 0u, 1u);
        if (i >= n) break;
        sum = sin(sum + v.y);
    }
    for (uint i = 0u;; i++) {
        if (all(equal(tint, uvec2(0)))) break;
        if (!(i < uint(n))) break;
        sum = cos(sum + v.z);
        tint.x -= 1u;
        tint.y -= uint(tint.x == ~0u);
    }
    for (int i = 0;; i++) {
        if (all(equal(uvec2(0), needed))) break;
        needed -= uvec2(needed.y == 0u ? 1u : 0u, 1u);
        if (i > n) break;
        sum = sin(sum - v.y);
    }
    colour = vec4(sum);
}
