// Morphs and skins a vertex. Attributes have their glTF names.

#define STAGE out
#include varyings.glsl

struct Vertex {
    vec3 position;
    vec3 normal;
    vec4 color;
    vec2 uv;
};

in vec3 POSITION;
#ifdef HAS_NORMAL
in vec3 NORMAL;
#endif
#ifdef HAS_TANGENT
in vec4 TANGENT;
#endif
#ifdef READS_COLOR
in vec4 COLOR_0;
#endif
#ifdef READS_UV
in vec2 TEXCOORD_0;
#endif
#ifdef SECOND_UV
in vec2 SECOND_UV;
#endif
#ifdef SKINNED
in ivec4 eg_joints;  // the four strongest influences, strongest first
in vec4 eg_weights;
#endif

#include user

uniform ivec2 eg_draw;  // its first instance, and its view
uniform samplerBuffer eg_palette;  // three rows for each matrix
uniform samplerBuffer eg_influences;  // joint and weight, for those after the fourth
uniform samplerBuffer eg_morph_weights;
uniform samplerBuffer eg_targets;  // by vertex, then target, then attribute

void eg_add(inout mat3x4 rows, int slot, float weight) {
    rows[0] += texelFetch(eg_palette, 3 * slot) * weight;
    rows[1] += texelFetch(eg_palette, 3 * slot + 1) * weight;
    rows[2] += texelFetch(eg_palette, 3 * slot + 2) * weight;
}

// The matrix from mesh to world, as rows. `heat` is the marked joint's weight.
mat3x4 eg_matrix(int first, int marked, out float heat) {
    mat3x4 rows = mat3x4(0.0);
    heat = 0.0;
#ifdef SKINNED
    eg_add(rows, first + eg_joints.x, eg_weights.x);
    if (eg_weights.y > 0.0) eg_add(rows, first + eg_joints.y, eg_weights.y);
    if (eg_weights.z > 0.0) eg_add(rows, first + eg_joints.z, eg_weights.z);
    if (eg_weights.w > 0.0) eg_add(rows, first + eg_joints.w, eg_weights.w);
    heat = dot(eg_weights, vec4(equal(eg_joints, ivec4(marked))));
#ifdef MORE_INFLUENCES
    for (int i = 0; i < MORE_INFLUENCES; i++) {
        vec2 influence = texelFetch(eg_influences, gl_VertexID * MORE_INFLUENCES + i).xy;
        if (influence.y == 0.0) break;
        eg_add(rows, first + int(influence.x), influence.y);
        if (int(influence.x) == marked) heat += influence.y;
    }
#endif
#else
    eg_add(rows, first, 1.0);
#endif
    return rows;
}

vec3 eg_unit(vec3 v) {
    float size = max(max(abs(v.x), abs(v.y)), abs(v.z));  // Its square may be too small for a float.
    return size > 0.0 ? normalize(v / size) : v;
}

void main() {
#ifdef BACK_THEN_FRONT
    eg_at.instance = 2 * eg_draw.x + gl_InstanceID;
#else
    eg_at.instance = 2 * (eg_draw.x + gl_InstanceID);
#endif
    vec4 slots = texelFetch(eg_instances, eg_at.instance & ~1);

    Vertex v = Vertex(POSITION, vec3(0.0), vec4(1.0), vec2(0.0));
    vec4 tangent = vec4(0.0);
    vec2 second_uv = vec2(0.0);
#ifdef HAS_NORMAL
    v.normal = NORMAL;
#endif
#ifdef HAS_TANGENT
    tangent = TANGENT;
#endif
#ifdef READS_COLOR
    v.color = COLOR_0;
#endif
#ifdef READS_UV
    v.uv = TEXCOORD_0;
#endif
#ifdef SECOND_UV
    second_uv = SECOND_UV;
#endif

#ifdef TARGETS
    for (int target = 0; target < TARGETS; target++) {
        float weight = texelFetch(eg_morph_weights, int(slots.y) + target).x;
        if (weight == 0.0) continue;
        int at = (gl_VertexID * TARGETS + target) * MORPHED_ATTRIBUTES;
#ifdef MORPH_POSITION
        v.position += weight * texelFetch(eg_targets, at + MORPH_POSITION).xyz;
#endif
#ifdef MORPH_NORMAL
        v.normal += weight * texelFetch(eg_targets, at + MORPH_NORMAL).xyz;
#endif
#ifdef MORPH_TANGENT
        tangent.xyz += weight * texelFetch(eg_targets, at + MORPH_TANGENT).xyz;
#endif
#ifdef MORPH_COLOR_0
        v.color = clamp(v.color + weight * texelFetch(eg_targets, at + MORPH_COLOR_0), 0.0, 1e9);
#endif
#ifdef MORPH_TEXCOORD_0
        v.uv += weight * texelFetch(eg_targets, at + MORPH_TEXCOORD_0).xy;
#endif
#ifdef MORPH_SECOND_UV
        second_uv += weight * texelFetch(eg_targets, at + MORPH_SECOND_UV).xy;
#endif
    }
#endif
#ifdef USER_VERTEX
    vertex(v);
#endif

    float heat;
    mat3x4 rows = eg_matrix(int(slots.x), int(slots.z), heat);
    vec3 position = vec4(v.position, 1.0) * rows;
    gl_Position = eg_frame.to_clip[eg_draw.y] * vec4(position, 1.0);
#ifdef POINTS
    gl_PointSize = 3.0 * eg_frame.pixel_scale;
#endif
    eg_at.position = position;
#ifdef HAS_NORMAL
    // Cofactors keep a normal perpendicular under any scale.
    vec3 x = rows[0].xyz, y = rows[1].xyz, z = rows[2].xyz;
    eg_at.normal = eg_unit(v.normal * mat3(cross(y, z), cross(z, x), cross(x, y))) * slots.w;
#endif
#ifdef HAS_TANGENT
    eg_at.tangent = vec4(eg_unit(vec4(tangent.xyz, 0.0) * rows), tangent.w * slots.w);
#endif
#ifdef HAS_UV
    eg_at.uv = v.uv;
#endif
#ifdef SECOND_UV
    eg_at.second_uv = second_uv;
#endif
#ifdef HAS_COLOR
    eg_at.color = v.color;
#endif
#ifdef HEAT_MAP
    eg_at.heat = heat;
#endif
}
