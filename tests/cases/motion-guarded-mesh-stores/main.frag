#version 450
layout(binding = 0) uniform Scene { uint total; uint count; } scene;
layout(binding = 1) readonly buffer Extra { float values[]; } extra;
layout(location = 0) flat in uint share;
layout(location = 1) flat in float last;
layout(location = 0) out vec4 color;
void main() {
    uvec2 pixel = uvec2(gl_FragCoord.xy);
    bvec2 is_known = bvec2(pixel.x < min(scene.count, 16u), extra.values.length() > 3);
    color = vec4(mix(vec2(0.0), vec2(share ^ pixel.y, last), is_known), extra.values[0], 1.0);
}
