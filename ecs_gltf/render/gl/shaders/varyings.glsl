// The varyings of the mesh shaders. EG_STAGE is `out` in mesh.vert.glsl and `in` in mesh.frag.glsl.

EG_STAGE EgVarying {
    vec3 position;
    flat int instance;  // twice the instance index, plus 1 for the copy that draws transparent front faces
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

// Two texels per instance: first matrix, first morph weight, heat map joint and handedness; then tint.
uniform samplerBuffer eg_instances;
