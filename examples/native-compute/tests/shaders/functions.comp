// The library of floats.
layout(binding = 1) buffer Found { vec4 found[]; };

void main() {
    vec4 x = unit(given[number]), y = 2.0 * x - 1.0;
    found[4 * number] = vec4(sin(3.0 * y.x), cos(3.0 * y.y), tan(y.z), tanh(4.0 * y.w));
    found[4 * number + 1] = vec4(asin(y.x), acos(y.y), atan(y.z, y.w), sinh(y.x));
    found[4 * number + 2] = vec4(pow(x.x, 2.2), exp(y.y), log(x.z + 0.01), inversesqrt(x.w + 0.01));
    found[4 * number + 3] = vec4(smoothstep(0.2, 0.7, x.x), mix(y.x, y.y, x.z), mod(8.0 * y.z, 2.0), round(9.0 * y.w));
}
