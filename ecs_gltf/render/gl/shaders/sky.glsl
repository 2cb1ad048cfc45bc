// The sky, as a light and as a background.

// Return the light from a direction, as a surface of some roughness mirrors it. At 1 that is diffuse light.
#ifdef EG_PANORAMA
uniform sampler2D eg_panorama;  // see render/prefiltering.py

vec3 eg_sky_at(vec3 way, float level) {
    vec2 turn = eg_frame.panorama_turn;
    float around = atan(way.x * turn.x - way.z * turn.y + 1e-20, -way.z * turn.x - way.x * turn.y);
    return textureLod(eg_panorama, vec2(0.5 + around / (2.0 * EG_PI), acos(clamp(way.y, -1.0, 1.0)) / EG_PI), level).rgb;
}

vec3 eg_sky(vec3 way, float roughness) {
    float roughest = log2(float(textureSize(eg_panorama, 0).x) / EG_ROUGHEST_WIDTH);
    return eg_sky_at(way, max(roughest + 2.0 * log2(max(roughness, 1e-3)) / EG_FALLOFF, 1.0));
}
#else
vec3 eg_sky(vec3 way, float roughness) {
    float above = 1.0 - max(way.y, 0.0), below = 1.0 + min(way.y, 0.0);
    above *= above * above;
    below *= below;
    below *= below;
    vec3 sharp = mix(way.y > 0.0 ? eg_frame.sky : eg_frame.ground, eg_frame.horizon,
                     way.y > 0.0 ? above * above : below * below * below);
    // Diffuse light leans to the horizon's colour, since the zenith's alone would turn every floor blue.
    vec3 soft = mix(mix(eg_frame.ground, eg_frame.sky, 0.5 + 0.5 * way.y), eg_frame.horizon, 0.4);
    return mix(sharp, soft, smoothstep(0.0, 0.75, roughness));
}
#endif

// Return the background's colour, and 1 if that is to be tone mapped. Fog gives a panorama some `blur`.
vec4 eg_background(vec3 way, float blur) {
    if (eg_frame.has_background != 0.0) return vec4(eg_frame.background, 0.0);
#ifdef EG_PANORAMA
    return vec4(blur > 0.0 ? eg_sky(way, blur) : eg_sky_at(way, 0.0), 1.0);
#else
    return vec4(eg_sky(way, 0.0), 1.0);
#endif
}
