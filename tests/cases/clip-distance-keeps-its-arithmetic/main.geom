#version 460
layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;
layout(location = 0) in vec4 distances[];
layout(location = 0) out vec4 shade;
void main() {
    for (int corner = 0; corner < 3; corner++) {
        shade = sin(distances[corner]);
        gl_Position = gl_in[corner].gl_Position;
        gl_ClipDistance[0] = 0.0731 + 0.1 * clamp(distances[corner].x, -1.0, 1.0);
        EmitVertex();
    }
}
