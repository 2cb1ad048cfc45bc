// Turns linear light into the sRGB of the screen.
uniform sampler2D eg_map0, eg_map1;  // the picture, and its glow
in vec2 eg_place;
out vec4 color;

// Khronos' PBR Neutral tone mapper, which preserves colours except in highlights.
vec3 rolled_off(vec3 light) {
    const float FRESNEL = 0.04, KNEE = 0.8 - FRESNEL, FADE = 0.15;
    float low = min(min(min(light.r, light.g), light.b), 2.0 * FRESNEL);
    light -= low - low * low / (4.0 * FRESNEL);
    float high = max(eg_peak(light), KNEE);
    float squeezed = 1.0 - (1.0 - KNEE) * (1.0 - KNEE) / (high + 1.0 - 2.0 * KNEE);
    float kept = 1.0 / (FADE * (high - squeezed) + 1.0);
    return squeezed * mix(vec3(1.0), light / high, kept);
}

void main() {
    vec4 pixel = clamp(texelFetch(eg_map0, ivec2(gl_FragCoord.xy), 0), 0.0, 6e4);
#ifdef EG_GLOW_LEVELS
    pixel.rgb += texture(eg_map1, eg_place).rgb * (eg_frame.bloom / EG_GLOW_LEVELS);
#endif
    vec3 shown = mix(min(pixel.rgb, 1.0), rolled_off(pixel.rgb), pixel.a * eg_frame.tone_mapping);
    vec3 low = shown * 12.92, high = 1.055 * pow(max(shown, 0.0), vec3(1.0 / 2.4)) - 0.055;
    color = vec4(mix(high, low, lessThan(shown, vec3(0.0031308))), 1.0);
}
