#version 450
// An ordinary ray marcher. No helper touches an input or an output.
layout(location=0) in vec3 v;
layout(location=0) out vec4 o;
float h(vec3 c) { c = sin(c * vec3(.113, .171, .139)); c += dot(c, c.zxy + .7); return sin(c.x * c.y * c.z); }
float row(vec3 c, float t) { return mix(h(c), h(c + vec3(1,0,0)), t); }
float face(vec3 c, vec3 t) { return mix(row(c, t.x), row(c + vec3(0,1,0), t.x), t.y); }
float cell(vec3 p) { vec3 c = floor(p), t = smoothstep(0., 1., fract(p)); return mix(face(c, t), face(c + vec3(0,0,1), t), t.z); }
float rough(vec3 p) { return cell(p) + .5*cell(2.1*p) + .25*cell(4.3*p) + .125*cell(8.7*p); }
float scene(vec3 p) { return min(p.y + rough(p), length(p) - 1. + .2*rough(3.*p)); }
vec3 slope(vec3 p) { vec2 e = vec2(.01, 0);
  return normalize(vec3(scene(p+e.xyy)-scene(p-e.xyy), scene(p+e.yxy)-scene(p-e.yxy), scene(p+e.yyx)-scene(p-e.yyx))); }
float march(vec3 p, vec3 d) { float t = 0.; for (int i = 0; i < 2; i++) t += scene(p + t*d); return t; }
vec3 light(vec3 p, vec3 n) { return vec3(max(n.y, 0.) * min(march(p + .1*n, vec3(0,1,0)), 1.) * scene(p + .3*n)); }
void main() { vec3 d = normalize(v), p = vec3(0,1,-4); p += d * march(p, d); vec3 n = slope(p), c = light(p, n);
  d = reflect(d, n); p += d * march(p + .1*n, d); o = vec4(c + .3*light(p, slope(p)), 1); }
