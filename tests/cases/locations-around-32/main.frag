#version 460

layout(location = 30) in float low;
layout(location = 31) in float across[2];
layout(location = 40) in vec3 high;
layout(location = 0) out vec4 color;

void main() {
    color = sin(vec4(low, across[0], across[1], 1.0)) * cos(high.xyzz);
}
