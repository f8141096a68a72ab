#version 460
layout(location = 0) in vec3 place;
layout(location = 0) out vec4 colour;
layout(binding = 0) uniform Lights { mat4 shadow[4]; vec4 position[4]; int count; } lights;
mat4 fresh = mat4(0.0);
vec4 lasting = vec4(0.5);
void main() {
    vec4 sum = vec4(0.1);
    for (int light = 0; light < min(lights.count, 4); light++) {
        bool is_spot = fract(3.0 * dot(place, lights.position[light].xyz)) < 0.5;
        if (is_spot) {
            fresh = lights.shadow[light] * lights.shadow[0];
        } else {
            lasting = sin(lights.position[light]);
        }
        sum += sin(sum);
        if (is_spot) sum += fresh * vec4(place, 1.0) + lasting;
    }
    colour = sum;
}
