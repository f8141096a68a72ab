// Gravity among bodies: geometric functions and matrices in a loop.
layout(binding = 1) buffer Found { vec4 found[]; };

void main() {
    vec3 position = unit(given[number]).xyz, force = vec3(0);
    for (uint other = 0; other < pushed.x; other++) {
        vec4 body = unit(given[other + 1000]);
        vec3 way = body.xyz - position;
        force += normalize(way) * body.w / (dot(way, way) + 0.5);
    }
    mat3 frame = mat3(2) + outerProduct(position, position);
    found[number] = vec4(inverse(frame) * reflect(force, vec3(0, 1, 0)), length(cross(force, position)));
}
