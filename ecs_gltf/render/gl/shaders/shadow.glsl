// Samples the sun's cascaded shadow maps, with 3 x 3 PCF.

uniform sampler2DArrayShadow eg_shadows;

// Return the fraction of sunlight, from 0 to 1, that reaches a world-space position.
float eg_sunlit(vec3 position, vec3 normal) {
    float slant = 1.0 - abs(dot(normal, eg_frame.sun_direction));
    int count = int(eg_frame.cascade_count);
    for (int cascade = 0; cascade < count; cascade++) {
        // Offset along the normal by the filter's reach, to prevent shadow acne.
        vec3 lifted = position + normal * eg_frame.texel_sizes[cascade] * (0.7 + 1.6 * sqrt(max(slant, 0.0)));
        vec3 at = (eg_frame.to_clip[cascade + 1] * vec4(lifted, 1.0)).xyz;
        float edge = max(abs(at.x), abs(at.y));
        if (edge > 0.99) continue;
        at = at * 0.5 + 0.5;
        vec2 texel = 1.0 / vec2(textureSize(eg_shadows, 0).xy);
        float lit = 0.0;
        for (int y = -1; y <= 1; y++)
            for (int x = -1; x <= 1; x++)
                lit += texture(eg_shadows, vec4(at.xy + vec2(x, y) * texel, cascade, min(at.z, 1.0)));
        return mix(lit / 9.0, 1.0, cascade == count - 1 ? smoothstep(0.92, 0.99, edge) : 0.0);
    }
    return 1.0;
}
