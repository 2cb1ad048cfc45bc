// Adds up the light from the sky, the sun, and the lamps of a pixel's cluster.
uniform sampler2D eg_behind;  // the scene before any glass was drawn

#if defined(EG_TOON) || defined(EG_TRANSMISSION) || defined(EG_CLEARCOAT)
#define EG_TAKES_LIGHT(s, light) true
#else
#define EG_TAKES_LIGHT(s, light) (dot(s.normal, light) > 0.0)
#endif

// A lamp's four texels, as KHR_lights_punctual defines its falloff:
//   its position, and 1 / range or -1 for a directional light;
//   its direction, and the slope of a spot's falloff over the cosine;
//   its colour, and the offset of that falloff;
//   1 / distance squared where it ends with no range; and for `eg_lamplit`, its slot, strength and far plane.
vec3 eg_from_lamp(int lamp, Surface s, EgLayers l, vec3 view, vec3 geometric) {
    int at = eg_frame.lamps + 4 * lamp;
    vec4 place = texelFetch(eg_data, at);
    vec3 towards = place.xyz - s.position;
    float squared = max(dot(towards, towards), 1e-12);
    float reach = squared * place.w * place.w;
    if (place.w >= 0.0 && reach >= 1.0) return vec3(0.0);
    vec4 aim = texelFetch(eg_data, at + 1), color = texelFetch(eg_data, at + 2), shadow = texelFetch(eg_data, at + 3);
    float share = 1.0;
    if (place.w < 0.0) {
        towards = -aim.xyz;
    } else {
        towards *= inversesqrt(squared);
        float cone = clamp(dot(aim.xyz, -towards) * aim.w + color.w, 0.0, 1.0);
        share = (1.0 - reach * reach) * cone * cone * (1.0 / squared - shadow.x);
    }
    if (share <= 0.0 || !EG_TAKES_LIGHT(s, towards)) return vec3(0.0);
    float lit = shadow.z > 0.0 ? mix(1.0, eg_lamplit(s.position - place.xyz, geometric, int(shadow.y), shadow.w), shadow.z) : 1.0;
#ifdef EG_TOON
    share *= lit;  // A lamp in the next room gives not even the shade colour.
#endif
    return color.rgb * share * eg_reflected(s, l, view, towards, lit);
}

vec3 eg_from_lamps(Surface s, EgLayers l, vec3 view, vec3 geometric) {
    int directional = int(eg_frame.directional_count);
    ivec2 list = ivec2(0);
    if (eg_frame.slice_density > 0.0) {
        float depth = dot(eg_frame.eye - eg_at.position, eg_frame.back);
        float slice = log2(max(depth / eg_frame.slice_start, 1.0)) * eg_frame.slice_density;
        ivec3 cell = min(ivec3(gl_FragCoord.xy / eg_frame.viewport * EG_CLUSTERS.xy, slice), EG_CLUSTERS - 1);
        list = ivec2(texelFetch(eg_data, eg_frame.clusters + (cell.z * EG_CLUSTERS.y + cell.y) * EG_CLUSTERS.x + cell.x));
    }
    vec3 light = vec3(0.0);
    for (int i = -directional; i < list.y; i++) {
        int at = list.x + i;
        int lamp = i < 0 ? i + directional : int(texelFetch(eg_data, eg_frame.indices + (at >> 2))[at & 3]);
        light += eg_from_lamp(lamp, s, l, view, geometric);
    }
    return light;
}

vec3 eg_mirrored_sky(vec3 normal, float roughness, vec3 view) {
    return eg_sky(normalize(mix(reflect(-view, normal), normal, roughness * roughness)), roughness);
}

// Return the light that a surface emits, lets through, and reflects from the sky.
vec3 eg_from_around(Surface s, EgLayers l, vec3 view) {
    float ambient = s.occlusion * eg_frame.ambient;
#ifdef EG_TOON
    return s.emissive + s.color.rgb * (eg_sky(vec3(0, 1, 0), 1.0) + eg_sky(vec3(0, -1, 0), 1.0)) / 2.0 * ambient;
#else
    vec2 terms = textureLod(eg_reflectance, vec2(dot(s.normal, view), s.roughness), 0.0).rg;
    // This makes up for multiple scattering, without which rough metal is too dark.
    float lost = 1.0 / (terms.x + terms.y) - 1.0;
    vec3 metal = (s.color.rgb * terms.x + terms.y) * (1.0 + s.color.rgb * lost);
    vec3 dielectric = (l.f0 * terms.x + terms.y) * (1.0 + l.f0 * lost) * l.specular;
    vec3 diffuse = eg_sky(s.normal, 1.0) * ambient;
    vec3 beneath = diffuse;
#ifdef EG_TRANSMISSION
    float blur = s.roughness * (l.ior == 0.0 ? 1.0 : clamp(2.0 * l.ior - 2.0, 0.0, 1.0)) * log2(eg_frame.viewport.y);
    beneath = mix(diffuse, textureLod(eg_behind, gl_FragCoord.xy / eg_frame.viewport, blur).rgb, l.transmission);
#endif
    vec3 light = mix(dielectric, metal, s.metallic) * eg_mirrored_sky(s.normal, s.roughness, view) * ambient;
    light += s.color.rgb * (1.0 - s.metallic) * (1.0 - eg_peak(dielectric)) * beneath;
#ifdef EG_SHEEN
    float albedo = eg_sheen_albedo(l, dot(s.normal, view));
    light = light * (1.0 - eg_peak(l.sheen) * albedo) + l.sheen * albedo * diffuse;
#endif
    light += s.emissive;
#ifdef EG_CLEARCOAT
    vec3 coat = eg_mirrored_sky(l.clearcoat_normal, l.clearcoat_roughness, view) * ambient;
    light = mix(light, coat, eg_coat_share(l, view));
#endif
    return light;
#endif
}

// Return all the light that leaves a surface towards `view`. `geometric` is the normal before normal mapping.
vec3 eg_lit(Surface s, EgLayers l, vec3 view, vec3 geometric) {
    vec3 light = eg_from_around(s, l, view) + eg_from_lamps(s, l, view, geometric);
    if (eg_frame.sun_color != vec3(0.0) && EG_TAKES_LIGHT(s, eg_frame.sun_direction))
        light += eg_frame.sun_color * eg_reflected(s, l, view, eg_frame.sun_direction, eg_sunlit(s.position, geometric));
    return light;
}
