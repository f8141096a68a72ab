#version 450
layout(binding = 0) uniform sampler2D lights;
layout(location = 0) in vec3 v;
layout(location = 0) out vec4 colour;
mat2 projection;
vec3 viewport;
void main() {
    vec4 sum = vec4(0);
    for (int i = 0; i < int(abs(v.x) * 20.0) % 4; i++) {
        vec4 light = texelFetch(lights, ivec2(0, i), 0);
        bool isSpot = light.x > v.y;
        if (isSpot) {
            projection = mat2(texelFetch(lights, ivec2(1, i), 0));
        } else {
            viewport = texelFetch(lights, ivec2(2, i), 0).xyz;
        }
        if (light.y > v.z) {
            if (isSpot) {
                sum.xy += sin(projection * v.xy);
            } else {
                sum.yzw += cos(viewport);
            }
        }
    }
    colour = sum;
}
