// How a material reflects one light: appendix B of the glTF 2.0 specification, and its KHR_materials extensions.
uniform sampler2D eg_reflectance;  // see render/reflectance.py

const float EG_SMOOTHEST = 0.05;  // A perfect mirror would show a punctual light in no pixel at all.

float eg_grazing(float cosine) {
    float x = clamp(1.0 - cosine, 0.0, 1.0), squared = x * x;
    return squared * squared * x;
}

vec3 eg_half_way(vec3 view, vec3 light) {
    return (view + light) * inversesqrt(dot(view + light, view + light) + 1e-12);
}

// Return GGX's distribution times the height-correlated visibility, times N dot L.
float eg_specular(vec3 normal, float roughness, vec3 view, vec3 light) {
    float nl = max(dot(normal, light), 0.0), nv = max(dot(normal, view), 1e-4);
    float nh = max(dot(normal, eg_half_way(view, light)), 0.0);
    float a2 = max(roughness, EG_SMOOTHEST);
    a2 *= a2;
    a2 *= a2;
    float spread = max(1.0 - nh * nh, 0.0) + nh * nh * a2;
    float visibility = 0.5 / (nv * sqrt(a2 + (1.0 - a2) * nl * nl) + nl * sqrt(a2 + (1.0 - a2) * nv * nv));
    return a2 / (EG_PI * spread * spread) * visibility * nl;
}

float eg_coat_share(EgLayers l, vec3 view) {
    return l.clearcoat * (0.04 + 0.96 * eg_grazing(abs(dot(view, l.clearcoat_normal))));
}

float eg_sheen_albedo(EgLayers l, float cosine) {
    return textureLod(eg_reflectance, vec2(cosine, l.sheen_roughness), 0.0).b;
}

#ifdef EG_SHEEN
// Conty and Kulla's fit of a sheen's lambda.
float eg_sheen_masking(float cosine, float alpha) {
    float smoothness = (1.0 - alpha) * (1.0 - alpha);
    vec4 fit = mix(vec4(21.5473, 3.82987, 0.19823, -1.9776), vec4(25.3245, 3.32435, 0.16801, -1.27393), smoothness);
    vec2 x = vec2(max(min(cosine, 1.0 - cosine), 1e-6), 0.5);
    vec2 logs = fit.x / (1.0 + fit.y * pow(x, fit.zz)) + fit.w * x + mix(-4.32054, -4.85967, smoothness);
    return exp(cosine < 0.5 ? logs.x : 2.0 * logs.y - logs.x);
}

vec3 eg_with_sheen(vec3 base, vec3 normal, EgLayers l, vec3 view, vec3 light) {
    float nl = dot(normal, light), nv = max(dot(normal, view), 1e-4), nh = dot(normal, eg_half_way(view, light));
    float alpha = pow(max(l.sheen_roughness, EG_SMOOTHEST_SHEEN), 2.0);
    float spread = (2.0 + 1.0 / alpha) * pow(max(1.0 - nh * nh, 1e-12), 0.5 / alpha) / (2.0 * EG_PI);
    float masking = 1.0 + eg_sheen_masking(nv, alpha) + eg_sheen_masking(abs(nl), alpha);
    float left = 1.0 - eg_peak(l.sheen) * max(eg_sheen_albedo(l, nv), eg_sheen_albedo(l, abs(nl)));
    return base * left + (nl > 0.0 ? l.sheen * spread / (masking * 4.0 * nv) : vec3(0.0));
}
#endif

// Return the light that leaves towards `view` for each lux from direction `light`, of which a share is `lit`.
vec3 eg_reflected(Surface s, EgLayers l, vec3 view, vec3 light, float lit) {
#ifdef EG_TOON
    // As in VRMC_materials_mtoon. A shadow takes the shade colour, as the side away from the light does.
    float edge = max(1.0 - l.shading_toony, 1e-4);
    lit *= clamp((dot(s.normal, light) + l.shading_shift + edge) / (2.0 * edge), 0.0, 1.0);
    return mix(l.shade, s.color.rgb, lit) / EG_PI;
#else
    float specular = eg_specular(s.normal, s.roughness, view, light);
    float grazing = eg_grazing(dot(view, eg_half_way(view, light)));
    float through = max(dot(s.normal, light), 0.0) / EG_PI;
#ifdef EG_TRANSMISSION
    // Thin glass passes the lobe that it would reflect from the light's mirror image.
    vec3 image = reflect(light, s.normal);
    through = mix(through, eg_specular(s.normal, s.roughness, view, image), l.transmission);
    if (dot(s.normal, light) < 0.0) grazing = eg_grazing(dot(view, eg_half_way(view, image)));
#endif
    vec3 fresnel = l.specular * mix(l.f0, vec3(1.0), grazing);
    vec3 dielectric = (1.0 - eg_peak(fresnel)) * s.color.rgb * through + fresnel * specular;
    vec3 total = mix(dielectric, mix(s.color.rgb, vec3(1.0), grazing) * specular, s.metallic);
#ifdef EG_SHEEN
    total = eg_with_sheen(total, s.normal, l, view, light);
#endif
#ifdef EG_CLEARCOAT
    float coat = eg_specular(l.clearcoat_normal, l.clearcoat_roughness, view, light);
    total = mix(total, vec3(coat), eg_coat_share(l, view));
#endif
    return total * lit;
#endif
}
