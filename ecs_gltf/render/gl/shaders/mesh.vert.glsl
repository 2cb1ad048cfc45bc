// Morphs and skins a vertex. Attributes have their glTF names.

#define EG_STAGE out
#include varyings.glsl

struct Vertex {
    vec3 position;
    vec3 normal;
    vec4 color;
    vec2 uv;
};

in vec3 POSITION;
#ifdef EG_HAS_NORMAL
in vec3 NORMAL;
#else
const vec3 NORMAL = vec3(0.0);
#endif
#ifdef EG_HAS_TANGENT
in vec4 TANGENT;
#endif
#ifdef EG_READS_COLOR
in vec4 COLOR_0;
#else
const vec4 COLOR_0 = vec4(1.0);
#endif
#ifdef EG_READS_UV
in vec2 TEXCOORD_0;
#else
const vec2 TEXCOORD_0 = vec2(0.0);
#endif
#ifdef EG_SECOND_UV
in vec2 EG_SECOND_UV;
#endif
#ifdef EG_SKINNED
in uvec4 eg_joints;  // the four strongest influences, strongest first
in vec4 eg_weights;
#endif

#include user

uniform samplerBuffer eg_palette;  // three rows for each matrix
uniform samplerBuffer eg_influences;  // joint and weight, for each influence after the fourth
uniform samplerBuffer eg_targets;  // by vertex, then target, then attribute

#include skinning.glsl

// Return the mesh-to-world matrix, as rows. `heat` gets the weight of the heat map's joint, `marked`.
mat3x4 eg_matrix(int first, int marked, out float heat) {
    EgBlend blend = eg_no_blend();
    heat = 0.0;
#ifdef EG_SKINNED
    ivec4 joints = ivec4(eg_joints);
    eg_add(blend, first + joints.x, eg_weights.x);
    if (eg_weights.y > 0.0) eg_add(blend, first + joints.y, eg_weights.y);
    if (eg_weights.z > 0.0) eg_add(blend, first + joints.z, eg_weights.z);
    if (eg_weights.w > 0.0) eg_add(blend, first + joints.w, eg_weights.w);
    heat = dot(eg_weights, vec4(equal(joints, ivec4(marked))));
#ifdef EG_MORE_INFLUENCES
    for (int i = 0; i < EG_MORE_INFLUENCES; i++) {
        vec2 influence = texelFetch(eg_influences, gl_VertexID * EG_MORE_INFLUENCES + i).xy;
        if (influence.y == 0.0) break;
        eg_add(blend, first + int(influence.x), influence.y);
        if (int(influence.x) == marked) heat += influence.y;
    }
#endif
#else
    eg_add(blend, first, 1.0);
#endif
    return eg_rows(blend);
}

vec3 eg_unit(vec3 v) {
    float size = max(max(abs(v.x), abs(v.y)), abs(v.z));  // The squared length could underflow.
    return size > 0.0 ? normalize(v / size) : v;
}

// Return a matrix with its position and its scales, turned as the camera is.
mat3x4 eg_facing_camera(mat3x4 rows) {
    mat4x3 m = transpose(rows);
    vec3 right = normalize(eg_frame.right), up = normalize(eg_frame.up);
#ifdef EG_UPRIGHT
    up = vec3(0.0, 1.0, 0.0);
    right = eg_unit(vec3(right.x, 0.0, right.z));
#endif
    return transpose(mat4x3(right * length(m[0]), up * length(m[1]), cross(right, up) * length(m[2]), m[3]));
}

void main() {
#ifdef EG_BACK_THEN_FRONT
    eg_at.instance = 2 * eg_draw.x + gl_InstanceID;
#else
    eg_at.instance = 2 * (eg_draw.x + gl_InstanceID);
#endif
    vec4 slots = eg_instance(0);
    float facing = sign(slots.w);

    Vertex v = Vertex(POSITION, NORMAL, COLOR_0, TEXCOORD_0);
    vec4 tangent = vec4(0.0);
    vec2 second_uv = vec2(0.0);
#ifdef EG_HAS_TANGENT
    tangent = TANGENT;
#endif
#ifdef EG_SECOND_UV
    second_uv = EG_SECOND_UV;
#endif

#ifdef EG_TARGETS
    for (int i = 0; i < EG_TARGETS; i++) {
        vec2 morph = texelFetch(eg_data, eg_frame.morphs + int(slots.y) + i).xy;
        float weight = morph.y;
        if (weight == 0.0 || int(morph.x) >= EG_TARGETS) break;
        int at = (gl_VertexID * EG_TARGETS + int(morph.x)) * EG_MORPHED_ATTRIBUTES;
#ifdef EG_MORPH_POSITION
        v.position += weight * texelFetch(eg_targets, at + EG_MORPH_POSITION).xyz;
#endif
#ifdef EG_MORPH_NORMAL
        v.normal += weight * texelFetch(eg_targets, at + EG_MORPH_NORMAL).xyz;
#endif
#ifdef EG_MORPH_TANGENT
        tangent.xyz += weight * texelFetch(eg_targets, at + EG_MORPH_TANGENT).xyz;
#endif
#ifdef EG_MORPH_COLOR_0
        v.color += weight * texelFetch(eg_targets, at + EG_MORPH_COLOR_0);
#endif
#ifdef EG_MORPH_TEXCOORD_0
        v.uv += weight * texelFetch(eg_targets, at + EG_MORPH_TEXCOORD_0).xy;
#endif
#ifdef EG_MORPH_SECOND_UV
        second_uv += weight * texelFetch(eg_targets, at + EG_MORPH_SECOND_UV).xy;
#endif
    }
#endif
#ifdef EG_MORPH_COLOR_0
    v.color = clamp(v.color, 0.0, 1.0);
#endif
#ifdef EG_USER_VERTEX
    vertex(v);
#endif

    float heat;
    mat3x4 rows = eg_matrix(int(slots.x), int(slots.z), heat);
#if defined(EG_BILLBOARD) && !defined(EG_SKINNED)
    rows = eg_facing_camera(rows);
#endif
    vec3 position = vec4(v.position, 1.0) * rows;
    gl_Position = eg_frame.to_clip[eg_draw.y] * vec4(position, 1.0);
#ifdef EG_POINTS
    gl_PointSize = 3.0 * eg_frame.pixel_scale;
#endif
    eg_at.position = position;
#ifdef EG_HAS_NORMAL
    // Cofactors keep a normal perpendicular under any scale.
    vec3 x = rows[0].xyz, y = rows[1].xyz, z = rows[2].xyz;
    eg_at.normal = eg_unit(v.normal * mat3(cross(y, z), cross(z, x), cross(x, y))) * facing;
#endif
#ifdef EG_HAS_TANGENT
    eg_at.tangent = vec4(eg_unit(vec4(tangent.xyz, 0.0) * rows), tangent.w * facing);
#endif
#ifdef EG_HAS_UV
    eg_at.uv = v.uv;
#endif
#ifdef EG_SECOND_UV
    eg_at.second_uv = second_uv;
#endif
#ifdef EG_HAS_COLOR
    eg_at.color = v.color;
#endif
#ifdef EG_HEAT_MAP
    eg_at.heat = heat;
#endif
}
