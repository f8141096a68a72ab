#version 450
layout(location = 0) flat in mediump float low;
layout(location = 1) flat in float high;
layout(location = 0) out vec4 colour;
void main() {
    float copy = low;
    float scaled = copy * (1.0 + gl_FragCoord.x / 4096.0);
    colour = vec4(scaled.xx - copy.xx, high * gl_FragCoord.xy);
}
