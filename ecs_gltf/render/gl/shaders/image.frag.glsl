// Copies an image onto a target that does no sRGB encoding of its own.

uniform sampler2D image;
in vec2 corner;
out vec4 color;

void main() {
    color = texture(image, corner);
#ifdef EG_DECODED
    vec3 low = color.rgb * 12.92, high = 1.055 * pow(color.rgb, vec3(1.0 / 2.4)) - 0.055;
    color = vec4(mix(high, low, lessThan(color.rgb, vec3(0.0031308))), 1.0);
#endif
}
