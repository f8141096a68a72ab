#version 450
layout(location = 0) flat in float level;
layout(location = 0) out uint bits;
void main() {
    bits = floatBitsToUint(clamp(level, 0.0, 1.0));
}
