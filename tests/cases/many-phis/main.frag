#version 450
layout(location = 0) in vec3 v;
layout(location = 0) out vec4 colour;
void main() {
    float a0 = v.y, a1 = v.y, a2 = v.y, a3 = v.y, a4 = v.y, a5 = v.y, a6 = v.y, a7 = v.y, a8 = v.y, a9 = v.y, a10 = v.y, a11 = v.y, a12 = v.y, a13 = v.y, a14 = v.y, a15 = v.y, a16 = v.y, a17 = v.y, a18 = v.y, a19 = v.y, a20 = v.y, a21 = v.y, a22 = v.y, a23 = v.y, a24 = v.y, a25 = v.y, a26 = v.y, a27 = v.y, a28 = v.y, a29 = v.y, a30 = v.y, a31 = v.y;
    switch (int(abs(v.x) * 100.0) % 32) {
    case 0: a0 = v.z; break;
    case 1: a1 = v.z; break;
    case 2: a2 = v.z; break;
    case 3: a3 = v.z; break;
    case 4: a4 = v.z; break;
    case 5: a5 = v.z; break;
    case 6: a6 = v.z; break;
    case 7: a7 = v.z; break;
    case 8: a8 = v.z; break;
    case 9: a9 = v.z; break;
    case 10: a10 = v.z; break;
    case 11: a11 = v.z; break;
    case 12: a12 = v.z; break;
    case 13: a13 = v.z; break;
    case 14: a14 = v.z; break;
    case 15: a15 = v.z; break;
    case 16: a16 = v.z; break;
    case 17: a17 = v.z; break;
    case 18: a18 = v.z; break;
    case 19: a19 = v.z; break;
    case 20: a20 = v.z; break;
    case 21: a21 = v.z; break;
    case 22: a22 = v.z; break;
    case 23: a23 = v.z; break;
    case 24: a24 = v.z; break;
    case 25: a25 = v.z; break;
    case 26: a26 = v.z; break;
    case 27: a27 = v.z; break;
    case 28: a28 = v.z; break;
    case 29: a29 = v.z; break;
    case 30: a30 = v.z; break;
    case 31: a31 = v.z; break;
    }
    colour = vec4(a0 * 1.0 + a1 * 2.0 + a2 * 3.0 + a3 * 4.0 + a4 * 5.0 + a5 * 6.0 + a6 * 7.0 + a7 * 8.0,
        a8 * 9.0 + a9 * 10.0 + a10 * 11.0 + a11 * 12.0 + a12 * 13.0 + a13 * 14.0 + a14 * 15.0 + a15 * 16.0,
        a16 * 17.0 + a17 * 18.0 + a18 * 19.0 + a19 * 20.0 + a20 * 21.0 + a21 * 22.0 + a22 * 23.0 + a23 * 24.0,
        a24 * 25.0 + a25 * 26.0 + a26 * 27.0 + a27 * 28.0 + a28 * 29.0 + a29 * 30.0 + a30 * 31.0 + a31 * 32.0);
}
