// Reads a material at a pixel. Each EG_*_MAP is defined as the texel of a texture, and EG_*_UV as its UVs.
uniform sampler2D eg_map0, eg_map1, eg_map2, eg_map3, eg_map4, eg_map5, eg_map6;
uniform sampler2D eg_map7, eg_map8, eg_map9, eg_map10, eg_map11, eg_map12, eg_map13;

// What a material has beyond its `Surface`.
struct EgLayers {
    vec3 f0;  float specular;  // of the dielectric
    float transmission, ior;
    float clearcoat, clearcoat_roughness;  vec3 clearcoat_normal;
    vec3 sheen;  float sheen_roughness;
    vec3 shade;  float shading_shift, shading_toony;
};

// `render/gl/materials.py` has the order of a material's texels.
vec4 eg_material(int texel) { return texelFetch(eg_data, eg_draw.z + texel); }

vec2 eg_uv(vec2 uv, int transform) {
    return vec4(uv, 1.0, 0.0) * mat2x4(eg_material(transform), eg_material(transform + 1));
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

vec3 eg_mapped_normal(vec3 normal, vec4 texel, vec2 uv, float scale) {
    vec3 local = texel.xyz * 2.0 - 1.0;
    local.xy *= scale;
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

Surface eg_surface(vec3 normal) {
    vec4 numbers = eg_material(2);
    Surface s = Surface(eg_at.position, normal, vec2(0.0), eg_material(0), numbers.x, numbers.y, 1.0, eg_material(1).rgb);
#ifdef EG_HAS_UV
    s.uv = eg_at.uv;
#endif
#ifdef EG_HAS_COLOR
    s.color *= eg_at.color;
#endif
#ifdef EG_BASE_COLOR_MAP
    s.color *= EG_BASE_COLOR_MAP;
#endif
#ifdef EG_METALLIC_ROUGHNESS_MAP
    vec4 factors = EG_METALLIC_ROUGHNESS_MAP;
    s.roughness *= factors.g;
    s.metallic *= factors.b;
#endif
#ifdef EG_OCCLUSION_MAP
    s.occlusion = mix(1.0, EG_OCCLUSION_MAP.r, numbers.w);
#endif
#ifdef EG_NORMAL_MAP
    s.normal = eg_mapped_normal(normal, EG_NORMAL_MAP, EG_NORMAL_UV, numbers.z);
#endif
#ifdef EG_EMISSIVE_MAP
    s.emissive *= EG_EMISSIVE_MAP.rgb;
#endif
    return s;
}

EgLayers eg_layers(vec3 normal) {
    EgLayers l = EgLayers(vec3(0.04), 1.0, 0.0, 1.5, 0.0, 0.0, normal, vec3(0.0), 0.0, vec3(0.0), 0.0, 0.0);
#ifdef EG_TOON
    l.shade = eg_material(3).rgb;
    l.shading_shift = eg_material(3).w;
    l.shading_toony = eg_material(4).x;
#endif
#ifdef EG_SHADE_MAP
    l.shade *= EG_SHADE_MAP.rgb;
#endif
#ifdef EG_SPECULAR
    l.f0 = eg_material(3).rgb;
    l.specular = clamp(eg_material(3).w, 0.0, 1.0);
#ifdef EG_SPECULAR_MAP
    l.specular *= EG_SPECULAR_MAP.a;
#endif
#ifdef EG_SPECULAR_COLOR_MAP
    l.f0 *= EG_SPECULAR_COLOR_MAP.rgb;
#endif
    l.f0 = clamp(l.f0, 0.0, 1.0);
#endif
#ifdef EG_CLEARCOAT
    vec4 coat = eg_material(4);
    l.clearcoat = min(coat.x, 1.0);
    l.clearcoat_roughness = clamp(coat.y, 0.0, 1.0);
#endif
#ifdef EG_CLEARCOAT_MAP
    l.clearcoat *= EG_CLEARCOAT_MAP.r;
#endif
#ifdef EG_CLEARCOAT_ROUGHNESS_MAP
    l.clearcoat_roughness *= EG_CLEARCOAT_ROUGHNESS_MAP.g;
#endif
#ifdef EG_CLEARCOAT_NORMAL_MAP
    l.clearcoat_normal = eg_mapped_normal(normal, EG_CLEARCOAT_NORMAL_MAP, EG_CLEARCOAT_NORMAL_UV, coat.z);
#endif
#ifdef EG_SHEEN
    l.sheen = clamp(eg_material(5).rgb, 0.0, 1.0);
    l.sheen_roughness = min(eg_material(5).w, 1.0);
#endif
#ifdef EG_SHEEN_COLOR_MAP
    l.sheen *= EG_SHEEN_COLOR_MAP.rgb;
#endif
#ifdef EG_SHEEN_ROUGHNESS_MAP
    l.sheen_roughness *= EG_SHEEN_ROUGHNESS_MAP.a;
#endif
#ifdef EG_TRANSMISSION
    l.transmission = min(eg_material(6).x, 1.0);
    l.ior = eg_material(6).y;
#endif
#ifdef EG_TRANSMISSION_MAP
    l.transmission *= EG_TRANSMISSION_MAP.r;
#endif
    return l;
}
