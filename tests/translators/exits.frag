#version 450
layout(location=0) in vec4 v;
layout(binding=0) uniform U { int n; } u;
layout(location=0) out vec4 colour;
float search() {
    float sum = v.w;
    for (int i = 0; i < (u.n & 7) + 2; i++) {
        switch (int(fract(v[i & 3]) * 8.0) & 7) {
            case 1: if (fract(v.y) > 0.5) return sum; sum += 1.0; break;
            case 2: switch (u.n & 1) { case 0: return sum * 3.0; default: sum *= 2.0; break; } break;
            case 3: continue;
            case 4: if (fract(v.z) > 0.5) continue; else break;
            case 5: if (fract(v.z) > 0.5) return 7.0; else return sum - 1.0;
            case 6: break;
            default: sum -= 0.5; break;
        }
        sum += v.x;
    }
    return -sum;
}
float pick() {
    float sum = 0.0;
    for (int i = 0; i < (u.n & 3); i++) {
        switch (i + u.n & 3) { case 0: sum += v.y; break; default: continue; }
        sum *= v.z;
    }
    do sum += 1.0; while (sum < 3.0 && sum > -3.0);
    return sum;
}
void main() { colour = vec4(search(), pick(), 0, 1); }
