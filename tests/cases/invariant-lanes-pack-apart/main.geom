#version 460
layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;
layout(location = 0) in float sway[];
layout(location = 1) in int material[];
layout(location = 0) flat out int chosen;
void main() {
    for (int corner = 0; corner < 3; corner++) {
        chosen = material[corner];
        gl_Position = gl_in[corner].gl_Position + vec4(0.1 * clamp(sway[corner], -1.0, 1.0), 0.0, 0.0, 0.0);
        EmitVertex();
    }
}
