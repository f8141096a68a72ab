#version 460

layout(location = 1) in vec2 lightUv;
layout(location = 0) out vec4 color;

void main() {
    color = 0.5 + 0.5 * sin(vec4(lightUv, lightUv));
}
