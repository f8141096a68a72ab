#version 450
// Written as engines write them: it passes on all that any of its fragment shaders might want.

layout(set = 0, binding = 0) uniform Scene {
    mat4 viewProjection;
    vec3 sunDirection;
    float fogDensity;
    vec3 sunColor;
    float tiling;
} scene;

layout(location = 0) in vec3 inPosition;
layout(location = 1) in vec3 inNormal;
layout(location = 2) in vec2 inUv;
layout(location = 3) in vec4 inTangent;

layout(location = 0) out vec3 worldPosition;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec4 tangent;
layout(location = 3) out vec2 uv;
layout(location = 4) out vec2 lightmapUv;
layout(location = 5) out vec4 tint;
layout(location = 6) out vec3 sunColor;
layout(location = 7) out float fog;

void main() {
    gl_Position = scene.viewProjection * vec4(inPosition, 1.0);
    worldPosition = inPosition;
    normal = normalize(inNormal);
    tangent = vec4(normalize(inTangent.xyz), inTangent.w);
    uv = inUv;
    lightmapUv = inUv;
    tint = vec4(0.9, 1.0, 0.8, 1.0);
    sunColor = scene.sunColor;
    fog = exp(-scene.fogDensity * abs(gl_Position.w));
}
