// Metallic-roughness, as in appendix B of the glTF 2.0 specification and KHR_lights_punctual.

uniform sampler2D eg_reflectance;  // see render/reflectance.py

const float EG_PI = 3.14159265;
const float EG_SMOOTHEST = 0.05;  // A perfect mirror would show a punctual light in no pixel at all.

#ifdef EG_TOON
// As in VRMC_materials_mtoon. A shadow takes the shade colour, as the side away from the light does.
vec3 eg_toon(Surface s, vec3 light, float unshadowed) {
    float edge = max(1.0 - eg_material.shading_toony, 1e-4);
    float lit = clamp((dot(s.normal, light) + eg_material.shading_shift + edge) / (2.0 * edge), 0.0, 1.0);
    return mix(eg_shade, s.color.rgb, lit * unshadowed) / EG_PI;
}
#endif

// Return the BRDF times N dot L: the light reflected towards `view` per lux from direction `light`.
vec3 eg_reflected(Surface s, vec3 view, vec3 light) {
#ifdef EG_TOON
    return eg_toon(s, light, 1.0);
#endif
    vec3 half_way = (view + light) * inversesqrt(dot(view + light, view + light) + 1e-12);
    float nl = max(dot(s.normal, light), 0.0), nv = max(dot(s.normal, view), 1e-4);
    float nh = max(dot(s.normal, half_way), 0.0);
    float a2 = max(s.roughness, EG_SMOOTHEST);
    a2 *= a2;
    a2 *= a2;
    float spread = max(1.0 - nh * nh, 0.0) + nh * nh * a2;
    float visibility = 1.0 / ((nl + sqrt(a2 + (1.0 - a2) * nl * nl)) * (nv + sqrt(a2 + (1.0 - a2) * nv * nv)));
    float specular = a2 / (EG_PI * spread * spread) * visibility;
    float grazing = pow(clamp(1.0 - dot(view, half_way), 0.0, 1.0), 5.0);
    vec3 dielectric = mix(s.color.rgb / EG_PI, vec3(specular), 0.04 + 0.96 * grazing);
    vec3 metal = mix(s.color.rgb, vec3(1.0), grazing) * specular;
    return mix(dielectric, metal, s.metallic) * nl;
}

vec3 eg_from_lamp(EgLight lamp, Surface s, vec3 view) {
    if (lamp.position.w < 0.0) return lamp.color.rgb * eg_reflected(s, view, -lamp.direction.xyz);
    vec3 towards = lamp.position.xyz - s.position;
    float squared = max(dot(towards, towards), 1e-12);
    towards *= inversesqrt(squared);
    float reach = squared * lamp.position.w * lamp.position.w;
    float cone = clamp(dot(lamp.direction.xyz, -towards) * lamp.direction.w + lamp.color.w, 0.0, 1.0);
    float share = max(1.0 - reach * reach, 0.0) * cone * cone / squared;
    return share > 0.0 ? lamp.color.rgb * share * eg_reflected(s, view, towards) : vec3(0.0);
}

vec3 eg_from_sky(Surface s, vec3 view) {
#ifdef EG_TOON
    return s.color.rgb * eg_sky(0.0, 1.0) * s.occlusion * eg_frame.ambient;  // the same from every side
#endif
    vec2 terms = texture(eg_reflectance, vec2(dot(s.normal, view), s.roughness)).rg;
    vec4 head_on = vec4(s.color.rgb, 0.04);  // f0: the metal's in rgb, and the dielectric's in a
    // The last factor compensates for multiple scattering, without which rough metal is too dark.
    vec4 share = (head_on * terms.x + terms.y) * (1.0 + head_on * (1.0 / (terms.x + terms.y) - 1.0));
    vec3 specular = mix(share.aaa, share.rgb, s.metallic);
    vec3 diffuse = s.color.rgb * (1.0 - s.metallic) * (1.0 - share.a);
    float height = mix(reflect(-view, s.normal).y, s.normal.y, s.roughness * s.roughness);
    vec3 mirrored = eg_sky(height, smoothstep(0.0, 0.75, s.roughness));
    return (specular * mirrored + diffuse * eg_sky(s.normal.y, 1.0)) * s.occlusion * eg_frame.ambient;
}

// Return all the light that leaves a surface towards `view`. `geometric` is the normal before normal mapping.
vec3 eg_lit(Surface s, vec3 view, vec3 geometric) {
    vec3 light = s.emissive + eg_from_sky(s, view);
#ifdef EG_TOON
    light += eg_frame.sun_color * eg_toon(s, eg_frame.sun_direction, eg_sunlit(s.position, geometric));
#else
    if (dot(s.normal, eg_frame.sun_direction) > 0.0) {
        float sunlit = eg_sunlit(s.position, geometric);
        light += eg_frame.sun_color * sunlit * eg_reflected(s, view, eg_frame.sun_direction);
    }
#endif
    for (int i = 0; i < int(eg_frame.light_count); i++) light += eg_from_lamp(eg_frame.lights[i], s, view);
    return clamp(light, 0.0, 1e6);
}
