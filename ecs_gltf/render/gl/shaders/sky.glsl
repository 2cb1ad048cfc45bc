// The sky, as a light and as a background, and tone mapping.

// Return the sky's colour in a direction whose y is `height`. `blur` is 0 for a sharp view and 1 for diffuse
// light, which leans to the horizon's colour, since the zenith's alone would turn every floor blue.
vec3 eg_sky(float height, float blur) {
    float above = 1.0 - max(height, 0.0), below = 1.0 + min(height, 0.0);
    above *= above * above;
    below *= below;
    below *= below;
    vec3 sharp = mix(height > 0.0 ? eg_frame.sky : eg_frame.ground, eg_frame.horizon,
                     height > 0.0 ? above * above : below * below * below);
    vec3 soft = mix(eg_frame.ground, eg_frame.sky, 0.5 + 0.5 * height);
    soft = mix(soft, eg_frame.horizon, 0.4);
    return mix(sharp, soft, blur);
}

// Apply Khronos' PBR Neutral tone mapper, which preserves colours except in highlights.
vec3 eg_tone_mapped(vec3 light) {
    const float FRESNEL = 0.04, KNEE = 0.8 - FRESNEL, FADE = 0.15;
    if (eg_frame.tone_mapping == 0.0) return min(light, 1.0);
    float low = min(min(min(light.r, light.g), light.b), 2.0 * FRESNEL);
    light -= low - low * low / (4.0 * FRESNEL);
    float high = max(max(max(light.r, light.g), light.b), KNEE);
    float squeezed = 1.0 - (1.0 - KNEE) * (1.0 - KNEE) / (high + 1.0 - 2.0 * KNEE);
    float kept = 1.0 / (FADE * (high - squeezed) + 1.0);
    return squeezed * mix(vec3(1.0), light / high, kept);
}

vec3 eg_background(vec3 direction) {
    if (eg_frame.has_background != 0.0) return eg_frame.background;
    return eg_tone_mapped(eg_sky(direction.y, 0.0));
}
