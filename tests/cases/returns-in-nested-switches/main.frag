#version 450
layout(location = 0) in vec3 v;
layout(location = 0) out vec4 colour;
float pick(vec3 p, int outer, int inner) {
    float x = p.x;
    switch (outer) {
    case 0:
        switch (inner) {
        case 0: return p.y;
        case 1: x = sin(p.z); break;
        default: if (p.y > 0.3) return -p.z;
        }
        x += 2.0;
    case 1:
        for (int i = 0; i < inner; i++) { x *= 0.5; if (x < 0.1) return float(i); }
        break;
    case 2: return 7.0;
    }
    switch (inner) {
    case 2: return x;
    default: x = cos(x);
    }
    return x * p.z;
}
void main() { colour = vec4(pick(v, int(abs(v.x) * 37.0) % 4, int(abs(v.y) * 41.0) % 4)); }
