#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 inA;

layout(location = 30) out float low;
layout(location = 31) out float across[2];
layout(location = 33) out vec2 unread;
layout(location = 40) out vec3 high;

void main() {
    gl_Position = vec4(position, 1.0);
    low = inA.x;
    across = float[](inA.y, inA.z);
    unread = inA.xy;
    high = vec3(inA.w, inA.y, position.x);
}
