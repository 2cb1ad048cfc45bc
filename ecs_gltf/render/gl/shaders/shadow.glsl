// Samples the shadow maps of the sun and of the lamps.

uniform sampler2DArrayShadow eg_shadows;

// Return the share of 3 x 3 texels that are lit. Each of the four samples is a mean of four.
float eg_filtered(vec2 at, int layer, float depth) {
    vec2 texel = 1.0 / vec2(textureSize(eg_shadows, 0).xy);
    float lit = 0.0;
    for (int corner = 0; corner < 4; corner++) {
        vec2 offset = (vec2(corner & 1, corner >> 1) - 0.5) * 1.4 * texel;
        lit += texture(eg_shadows, vec4(at + offset, layer, min(depth, 1.0)));
    }
    return lit / 4.0;
}

float eg_tile(int tile, vec3 at) {
    int across = EG_TILES_ACROSS;
    vec2 corner = vec2(tile % across, tile / across % across);
    return eg_filtered((corner + at.xy) / across, EG_CASCADES + tile / (across * across), at.z);
}

// Return the fraction of a lamp's light that reaches a point `away` from it. See render/lamp_shadows.py.
// `slot` has a bit for each face in which something moves, and above those the lamp's number.
float eg_lamplit(vec3 away, vec3 normal, int slot, float far) {
    float slant = 1.0 - abs(dot(normal, normalize(away)));
    away += normal * EG_FACE_TEXEL * eg_peak(abs(away)) * (0.7 + 1.8 * sqrt(max(slant, 0.0)));
    vec3 size = abs(away);
    int axis = size.x >= max(size.y, size.z) ? 0 : size.y >= size.z ? 1 : 2;
    vec3 local = axis == 0 ? away.zyx : axis == 1 ? away.xzy : away.yxz;
    int face = 2 * axis + int(local.z < 0.0);
    float depth = (1.0 + EG_NEAR_SHARE - 2.0 * EG_NEAR_SHARE * far / abs(local.z)) / (1.0 - EG_NEAR_SHARE);
    vec3 at = vec3(local.xy / vec2(local.z, abs(local.z)) / EG_FACE_SPREAD, depth) * 0.5 + 0.5;
    int tile = (slot >> 6) * 12 + 2 * face;
    float lit = eg_tile(tile, at);
    return lit > 0.0 && (slot >> face & 1) == 1 ? min(lit, eg_tile(tile + 1, at)) : lit;
}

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
        return mix(eg_filtered(at.xy, cascade, at.z), 1.0, cascade == count - 1 ? smoothstep(0.92, 0.99, edge) : 0.0);
    }
    return 1.0;
}
