#version 450
layout(location = 0) in vec3 v;
layout(location = 1) in float height;
layout(location = 0) out vec4 colour;
float wave(vec3 p) { p = sin(p * 1.7) + cos(p.yzx * 2.3); return dot(p, p.zxy) * 0.25 + sin(p.x * p.y) - cos(p.z); }
float row(vec3 p) { return mix(wave(p), wave(p + 1.0), 0.3) + wave(p.zyx) - wave(-p); }
float layer(vec3 p) { return row(p) + 0.5 * row(2.0 * p) + 0.25 * row(3.0 * p) + 0.125 * row(4.0 * p); }
void main() {
    vec2 both = vec2(height, layer(v) + layer(-v));
    colour = both.xxxx;
}
