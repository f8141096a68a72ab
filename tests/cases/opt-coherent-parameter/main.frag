#version 450
#extension GL_EXT_shader_image_load_formatted : require

layout(binding = 0) uniform readonly image2D plain;
layout(binding = 1) uniform readonly coherent image2D marked;
layout(location = 0) out vec4 color;

float adds_qualifier(readonly coherent image2D image) {
    return imageLoad(image, ivec2(0)).x;
}

float repeats_qualifier(readonly coherent image2D image) {
    return imageLoad(image, ivec2(1)).x;
}

void main() {
    color = vec4(adds_qualifier(plain), repeats_qualifier(marked), 0.0, 1.0);
}
