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

uniform ivec3 eg_draw;  // the draw's first instance, its view, and its material's first texel
uniform samplerBuffer eg_data;  // see gl/frame_data.py

// An instance has two texels: its first matrix, first morph, heat map joint and signed mesh; then its tint.
vec4 eg_instance(int texel) { return texelFetch(eg_data, eg_frame.instances + (eg_at.instance & ~1) + texel); }
