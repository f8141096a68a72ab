#version 450

layout(set = 0, binding = 0) uniform Scene {
    mat4 viewProjection;
    vec3 sunDirection;
    float fogDensity;
    vec3 sunColor;
    float tiling;
} scene;
layout(set = 0, binding = 1) uniform sampler2D grass;
layout(set = 0, binding = 2) uniform sampler2D lightmap;

layout(location = 0) in vec3 worldPosition;
layout(location = 1) in vec3 normal;
layout(location = 3) in vec2 uv;
layout(location = 4) in vec2 lightmapUv;
layout(location = 5) in vec4 tint;
layout(location = 6) in vec3 sunColor;
layout(location = 7) in float fog;

layout(location = 0) out vec4 color;

void main() {
    float snow = smoothstep(0.2, 0.8, worldPosition.y);
    vec4 ground = mix(texture(grass, uv * scene.tiling) * tint, vec4(1.0), snow);
    float sun = max(dot(normalize(normal), scene.sunDirection), 0.0);
    vec3 light = sunColor * sun + texture(lightmap, lightmapUv).rgb;
    color = vec4(mix(vec3(0.6, 0.7, 0.8), ground.rgb * light, fog), ground.a);
}
