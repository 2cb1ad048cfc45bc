// Samples a material and lights it. Each *_MAP is defined as the UVs that its texture is read at.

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
#include sky.glsl
#include shadow.glsl

// `render/gl/materials.py` fills this block, in this order.
layout(std140) uniform EgMaterial {
    vec4 base_color;
    vec3 emissive;  float alpha_cutoff;
    float metallic, roughness, normal_scale, occlusion_strength;
    vec3 shade_color;  float shading_shift;
    float shading_toony;
    mat2x4 uv_transforms[6];
} eg_material;

vec3 eg_shade;  // a toon material's colour where a light does not reach

#include lighting.glsl

uniform sampler2D eg_base_color, eg_metallic_roughness, eg_normal, eg_occlusion, eg_emissive;

out vec4 eg_out;

vec2 eg_uv(vec2 uv, int role) {
    return vec4(uv, 1.0, 0.0) * eg_material.uv_transforms[role];
}

vec3 eg_unit_or(vec3 v, vec3 fallback) {
    float size = max(max(abs(v.x), abs(v.y)), abs(v.z));
    return size > 0.0 ? normalize(v / size) : fallback;
}

// Return the normal of the side that faces the camera. A mesh with no normals is flat shaded, as glTF asks.
vec3 eg_geometric_normal(vec3 view) {
#if defined(EG_HAS_NORMAL) && !defined(EG_SURFACE)
    return eg_unit_or(eg_at.normal, view);
#elif defined(EG_HAS_NORMAL)
    float squared = dot(eg_at.normal, eg_at.normal);
    return squared > 0.0 ? eg_at.normal * (gl_FrontFacing ? 1.0 : -1.0) * inversesqrt(squared) : view;
#else
    vec3 across = eg_unit_or(dFdx(eg_at.position), view), up = eg_unit_or(dFdy(eg_at.position), view);
    return eg_unit_or(cross(across, up), view);
#endif
}

#ifdef EG_NORMAL_MAP
vec3 eg_mapped_normal(vec3 normal) {
    vec2 uv = eg_uv(EG_NORMAL_MAP, 2);
    vec3 local = texture(eg_normal, uv).xyz * 2.0 - 1.0;
    local.xy *= eg_material.normal_scale;
    float side = gl_FrontFacing ? 1.0 : -1.0;
#ifdef EG_HAS_TANGENT
    vec3 tangent = eg_at.tangent.xyz;
    float handedness = eg_at.tangent.w * side;
#else
    // Derive the tangent from the UVs. A normal map's green points up the image, against v.
    vec3 dx = dFdx(eg_at.position), dy = dFdy(eg_at.position);
    vec2 ux = dFdx(uv), uy = dFdy(uv);
    float turn = sign(ux.x * uy.y - ux.y * uy.x);
    vec3 tangent = (dx * uy.y - dy * ux.y) * turn;
    float handedness = -turn;
#endif
    tangent = eg_unit_or(tangent - normal * dot(normal, tangent), vec3(0.0));
    vec3 bitangent = cross(normal, tangent) * sign(handedness);
    return eg_unit_or((tangent * local.x + bitangent * local.y) * side + normal * local.z, normal);
}
#endif

Surface eg_surface(vec3 normal) {
    Surface s = Surface(eg_at.position, normal, vec2(0.0), eg_material.base_color, eg_material.metallic,
                        eg_material.roughness, 1.0, eg_material.emissive);
#ifdef EG_HAS_UV
    s.uv = eg_at.uv;
#endif
#ifdef EG_HAS_COLOR
    s.color *= eg_at.color;
#endif
#ifdef EG_BASE_COLOR_MAP
    s.color *= texture(eg_base_color, eg_uv(EG_BASE_COLOR_MAP, 0));
#endif
#ifdef EG_METALLIC_ROUGHNESS_MAP
    vec3 orm = texture(eg_metallic_roughness, eg_uv(EG_METALLIC_ROUGHNESS_MAP, 1)).rgb;
    s.roughness *= orm.g;
    s.metallic *= orm.b;
#endif
#ifdef EG_OCCLUSION_IS_PACKED
    s.occlusion = orm.r;
#elif defined(EG_OCCLUSION_MAP)
    s.occlusion = texture(eg_occlusion, eg_uv(EG_OCCLUSION_MAP, 3)).r;
#endif
    s.occlusion = mix(1.0, s.occlusion, eg_material.occlusion_strength);
#ifdef EG_NORMAL_MAP
    s.normal = eg_mapped_normal(normal);
#endif
#ifdef EG_EMISSIVE_MAP
    s.emissive *= texture(eg_emissive, eg_uv(EG_EMISSIVE_MAP, 4)).rgb;
#endif
    return s;
}

void main() {
    vec3 to_eye = eg_frame.eye - eg_at.position;
    vec3 view = eg_frame.perspective != 0.0 ? normalize(to_eye) : eg_frame.back;
    vec3 normal = eg_geometric_normal(view);
    Surface s = eg_surface(normal);
    eg_shade = eg_material.shade_color;
#ifdef EG_SHADE_MAP
    eg_shade *= texture(eg_metallic_roughness, eg_uv(EG_SHADE_MAP, 5)).rgb;
#endif
#ifdef EG_USER_FRAGMENT
    fragment(s);
    s.normal = eg_unit_or(s.normal, normal);
#endif
#ifdef EG_BACK_THEN_FRONT
    if (gl_FrontFacing != ((eg_at.instance & 1) == 1)) discard;
#endif
#ifdef EG_ALPHA_MASK
    if (s.color.a < eg_material.alpha_cutoff) discard;
#endif
#ifndef EG_ALPHA_BLEND
    s.color.a = 1.0;
#endif

#ifndef EG_DEPTH_ONLY
    s.color = max(s.color, 0.0) * texelFetch(eg_instances, eg_at.instance | 1);
    eg_shade *= texelFetch(eg_instances, eg_at.instance | 1).rgb;
    s.metallic = clamp(s.metallic, 0.0, 1.0);
    s.roughness = clamp(s.roughness, 0.0, 1.0);
#if defined(EG_HEAT_MAP)
    float heat = 4.0 * eg_at.heat - 2.0;
    vec3 color = clamp(vec3(heat, 2.0 - abs(heat), -heat), 0.0, 1.0) * (0.35 + 0.65 * abs(dot(normal, view)));
#elif defined(EG_UNLIT)
    vec3 color = s.color.rgb;
#elif !defined(EG_SURFACE) && !defined(EG_HAS_NORMAL)
    vec3 color = s.color.rgb + s.emissive;
#else
    vec3 color = eg_tone_mapped(eg_lit(s, view, normal));
#endif
    if (eg_frame.fog_density > 0.0) {
        float depth = length(to_eye) * eg_frame.fog_density;
        color = mix(eg_background(-view), color, exp(-depth * depth));
    }
    eg_out = vec4(color, min(s.color.a, 1.0));
#endif
}
