#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 inA;
layout(location = 2) in vec4 inB;

layout(location = 0) out vec2 uv;
layout(location = 1) out vec2 lightUv;
layout(location = 2) out vec3 unread;
layout(location = 3) out float fade;

void main() {
    gl_Position = vec4(position, exp2(position.y));
    uv = inA.xy;
    lightUv = inA.zw;
    unread = inB.xyz;
    fade = 0.5;
}
