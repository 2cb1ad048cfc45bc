// What mesh.vert.glsl hands to mesh.frag.glsl. EG_STAGE is `out` in the one and `in` in the other.

EG_STAGE EgVarying {
    vec3 position;
    flat int instance;  // twice its number, plus 1 if this copy draws the front of a transparent surface
#ifdef EG_HAS_NORMAL
    vec3 normal;
#endif
#ifdef EG_HAS_TANGENT
    vec4 tangent;
#endif
#ifdef EG_HAS_UV
    vec2 uv;
#endif
#ifdef EG_SECOND_UV
    vec2 second_uv;
#endif
#ifdef EG_HAS_COLOR
    vec4 color;
#endif
#ifdef EG_HEAT_MAP
    float heat;
#endif
} eg_at;

// For each instance: its first matrix, first morph weight, marked joint and handedness; then its tint.
uniform samplerBuffer eg_instances;
