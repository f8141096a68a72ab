#version 460
layout(location = 0) flat in int chosen;
layout(location = 0) out vec4 colour;
void main() { colour = vec4(float(chosen & 255) / 255.0, gl_FragCoord.xy / 64.0, 1.0); }
