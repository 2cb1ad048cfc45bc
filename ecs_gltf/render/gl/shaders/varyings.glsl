// What mesh.vert.glsl hands to mesh.frag.glsl. STAGE is `out` in the one and `in` in the other.

STAGE EgVarying {
    vec3 position;
    flat int instance;  // twice its number, plus 1 if this copy draws the front of a transparent surface
#ifdef HAS_NORMAL
    vec3 normal;
#endif
#ifdef HAS_TANGENT
    vec4 tangent;
#endif
#ifdef HAS_UV
    vec2 uv;
#endif
#ifdef SECOND_UV
    vec2 second_uv;
#endif
#ifdef HAS_COLOR
    vec4 color;
#endif
#ifdef HEAT_MAP
    float heat;
#endif
} eg_at;

// For each instance: its first matrix, first morph weight, marked joint and handedness; then its tint.
uniform samplerBuffer eg_instances;
