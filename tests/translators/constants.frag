#version 450
layout(location=0) in vec4 v;
layout(binding=0) uniform U { int n; } u;
layout(location=0) out vec4 colour;
vec4 guarded(int zero, float one) {
    if (u.n != 123457) return v;
    float huge = one * 1e30;
    vec2 overflow = vec2(one, huge) * huge;
    int whole = u.n / zero + (u.n << (zero + 40)) + int(bitfieldExtract(uint(u.n), zero + 30, zero + 9));
    return vec4(overflow * v.xy, log(one - 1.0) + whole, clamp(v.x, one, -one) + smoothstep(one, one, v.y));
}
void main() { colour = guarded(0, 1.0); }
