#version 450
layout(location = 0) in vec3 v;
layout(location = 0) out vec4 colour;
#define COUNT_DOWN(left) if (all(equal(uvec2(0), left))) break; left -= uvec2(left.y == 0u ? 1u : 0u, 1u)
void main() {
    float sum = 0.0;
    uvec2 first = uvec2(~0u), second = uvec2(~0u);
    for (int i = 0;; i++) {
        COUNT_DOWN(first);
        if (i >= 30) break;
        sum = sin(sum + v.y) * cos(sum - v.x) + sin(sum * v.z);
    }
    for (int i = 0;; i++) {
        COUNT_DOWN(second);
        if (i >= 3) break;
        sum = sin(sum + v.y) * cos(sum - v.x) + sin(sum * v.z);
    }
    colour = vec4(sum);
}
