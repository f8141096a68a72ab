#version 460

layout(constant_id = 3) const int LEVEL = 4;
layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 fog;
layout(location = 0) out vec4 color;

void main() {
    color = 0.5 + 0.5 * sin(vec4(uv, uv) + (LEVEL * 2 > 3 ? fog : vec4(0.0)));
}
