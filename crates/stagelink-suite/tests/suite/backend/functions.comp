#version 460
// Every matrix operation and geometric function.
layout(local_size_x = 8) in;
layout(binding = 0) uniform In { mat4 given; mat2x3 wide; vec4 vectors[8]; };
layout(binding = 1) buffer Out { vec4 results[8][12]; };

void main() {
    uint id = gl_LocalInvocationIndex, n = 0u;
#define PUT(value) results[id][n++] = value
    vec4 v = sin(vectors[id] + float(id)) + vec4(2.0, 0.0, 0.0, 0.0), w = cos(vectors[7u - id] * 3.0 + vec4(1, 2, 3, 4));
    mat4 m = mat4(sin(given[0]), sin(given[1]), v, w) + mat4(8.0);
    PUT(inverse(m) * v); PUT(w * transpose(m) * 0.5); PUT((m * outerProduct(v, w))[id & 3u]);
    PUT(vec4(inverse(mat3(m)) * v.xyz, determinant(m))); PUT(vec4(inverse(mat2(m)) * w.xy, v.xyz * wide));
    PUT(vec4(cross(v.xyz, w.xyz), determinant(mat3(m)))); PUT(normalize(v)); PUT(reflect(w, normalize(v)));
    PUT(refract(normalize(w), normalize(v), 0.3 * float(id))); PUT(faceforward(v, w, v.wzyx));
    PUT(vec4(length(v), distance(v.xy, w.xy), length(w.x), normalize(v.x)));
    ivec2 exponents;
    vec2 whole;
    PUT(vec4(frexp(v.xy, exponents) + exponents, modf(w.xy * 5.0, whole) * whole));
}
