#version 450
layout(location = 0) in vec3 v;
layout(location = 0) out vec4 colour;
float wave(vec3 p, inout float sum, out float last) {
    p = sin(p * 1.7) + cos(p.yzx * 2.3);
    if (p.x > 1.97) discard;
    last = dot(p, p.zxy) * 0.25 + sin(p.x * p.y) - cos(p.z);
    sum += last;
    return p.y;
}
float row(vec3 p, inout float sum) {
    float last;
    wave(p, sum, last); wave(p + last, sum, last); wave(p.zyx, sum, last); wave(-p, sum, last);
    return last + p.x;
}
void layer(vec3 p, inout float sum) { row(p, sum); row(2.0 * p, sum); sum *= row(3.0 * p, sum); row(4.0 * p, sum); }
void main() {
    float sum = 0.0;
    layer(v, sum); layer(v.yzx, sum); layer(v.zxy, sum);
    colour = vec4(sum);
}
