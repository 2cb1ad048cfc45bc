// Samples a material and lights it.

#define EG_STAGE in
#include varyings.glsl

struct Surface {
    vec3 position;
    vec3 normal;
    vec2 uv;
    vec4 color;
    float metallic;
    float roughness;
    float occlusion;
    vec3 emissive;
};

#include user
#include surface.glsl
#include sky.glsl
#include shadow.glsl
#include brdf.glsl
#include lighting.glsl

out vec4 eg_out;

void main() {
    vec3 to_eye = eg_frame.eye - eg_at.position;
    vec3 view = eg_frame.perspective != 0.0 ? normalize(to_eye) : eg_frame.back;
    vec3 normal = eg_geometric_normal(view);
    Surface s = eg_surface(normal);
    EgLayers layers = eg_layers(normal);
#ifdef EG_USER_FRAGMENT
    fragment(s);
    s.normal = eg_unit_or(s.normal, normal);
#endif
#ifdef EG_BACK_THEN_FRONT
    if (gl_FrontFacing != ((eg_at.instance & 1) == 1)) discard;
#endif
#ifdef EG_ALPHA_MASK
    if (s.color.a < eg_material(1).w) discard;
#endif
#ifndef EG_ALPHA_BLEND
    s.color.a = 1.0;
#endif

#ifndef EG_DEPTH_ONLY
    vec4 tint = eg_instance(1);
    s.color = max(s.color, 0.0) * tint;
#ifdef EG_PICKING
#ifdef EG_ALPHA_ADD
    s.color.a = 0.0;
#endif
    if (s.color.a < 0.5) discard;
    eg_out = vec4(dot(to_eye, eg_frame.back), abs(eg_instance(0).w), 0.0, 0.0);
#else
    layers.shade *= tint.rgb;
    s.metallic = clamp(s.metallic, 0.0, 1.0);
    s.roughness = clamp(s.roughness, 0.0, 1.0);
    // Its alpha is 1 if it is to be tone mapped.
#if defined(EG_HEAT_MAP)
    float heat = 4.0 * eg_at.heat - 2.0;
    vec4 color = vec4(clamp(vec3(heat, 2.0 - abs(heat), -heat), 0.0, 1.0) * (0.35 + 0.65 * abs(dot(normal, view))), 0.0);
#elif defined(EG_UNLIT)
    vec4 color = vec4(s.color.rgb, 0.0);
#elif !defined(EG_SURFACE) && !defined(EG_HAS_NORMAL)
    vec4 color = vec4(s.color.rgb + s.emissive, 0.0);
#else
    vec4 color = vec4(eg_lit(s, layers, view, normal), 1.0);
#endif
    if (eg_frame.fog_density > 0.0) {
        float depth = length(to_eye) * eg_frame.fog_density;
#ifdef EG_ALPHA_ADD
        color *= exp(-depth * depth);
#else
        color = mix(eg_background(-view, 0.6), color, exp(-depth * depth));
#endif
    }
#ifndef EG_ALPHA_BLEND
    if (tint.a >= 1.0) s.color.a = color.a;  // Nothing blends it, so its alpha goes to the target as it is.
#endif
    eg_out = vec4(clamp(color.rgb, 0.0, 6e4), min(s.color.a, 1.0));
#ifdef EG_ALPHA_ADD
    eg_out.rgb *= eg_out.a;
    eg_out.a = min(eg_peak(eg_out.rgb), 1.0);  // A flame is tone mapped, whatever is behind it.
#endif
#endif
#endif
}
