// Blends the palette's matrices for one vertex, strongest first.

mat3x4 eg_fetch(int slot) {
    return mat3x4(texelFetch(eg_palette, 3 * slot), texelFetch(eg_palette, 3 * slot + 1), texelFetch(eg_palette, 3 * slot + 2));
}

#ifndef EG_DUAL_QUATERNION

#define EgBlend mat3x4

EgBlend eg_no_blend() { return mat3x4(0.0); }
void eg_add(inout EgBlend blend, int slot, float weight) { blend += eg_fetch(slot) * weight; }
mat3x4 eg_rows(EgBlend blend) { return blend; }

#else  // as kernels/scene/dual_quaternions.py does

struct EgBlend {
    vec4 real, dual;
    mat3 stretch;
    vec4 reference;  // the strongest joint's rotation, or zero before it is added
    vec3 origin;  // and its translation
};

vec4 eg_compose(vec4 a, vec4 b) {
    return vec4(a.xyz * b.w + b.xyz * a.w + cross(a.xyz, b.xyz), a.w * b.w - dot(a.xyz, b.xyz));
}

mat3 eg_rotation_matrix(vec4 q) {
    mat3 skew = mat3(0.0, q.z, -q.y, -q.z, 0.0, q.x, q.y, -q.x, 0.0);
    return mat3(1.0) + 2.0 * (q.w * skew + skew * skew);
}

vec3 eg_normalize_or(vec3 v, vec3 fallback) {
    return length(v) > 1e-18 ? normalize(v) : fallback;
}

vec4 eg_rotation_of(mat3 m) {
    vec3 y = eg_normalize_or(m[1], vec3(0.0, 1.0, 0.0));
    vec3 x = eg_normalize_or(determinant(m) < 0.0 ? -m[0] : m[0], vec3(1.0, 0.0, 0.0));
    vec3 z = eg_normalize_or(cross(x, y), vec3(0.0, 0.0, 1.0));
    x = cross(y, z);
    if (x.x + y.y + z.z > 0.0) return normalize(vec4(y.z - z.y, z.x - x.z, x.y - y.x, 1.0 + x.x + y.y + z.z));
    if (x.x >= y.y && x.x >= z.z) return normalize(vec4(1.0 + x.x - y.y - z.z, x.y + y.x, z.x + x.z, y.z - z.y));
    if (y.y >= z.z) return normalize(vec4(x.y + y.x, 1.0 - x.x + y.y - z.z, y.z + z.y, z.x - x.z));
    return normalize(vec4(z.x + x.z, y.z + z.y, 1.0 - x.x - y.y + z.z, x.y - y.x));
}

EgBlend eg_no_blend() { return EgBlend(vec4(0.0), vec4(0.0), mat3(0.0), vec4(0.0), vec3(0.0)); }

void eg_add(inout EgBlend blend, int slot, float weight) {
    mat4x3 matrix = transpose(eg_fetch(slot));
    vec4 rotation = eg_rotation_of(mat3(matrix));
    if (blend.reference == vec4(0.0)) {
        blend.reference = rotation;
        blend.origin = matrix[3];
    }
    blend.stretch += transpose(eg_rotation_matrix(rotation)) * mat3(matrix) * weight;
    rotation *= dot(rotation, blend.reference) < 0.0 ? -weight : weight;
    blend.real += rotation;
    blend.dual += eg_compose(vec4(matrix[3] - blend.origin, 0.0), rotation);
}

mat3x4 eg_rows(EgBlend blend) {
    float size = length(blend.real);
    vec4 real = blend.real / size;
    mat3 axes = eg_rotation_matrix(real) * blend.stretch;
    vec3 shift = eg_compose(blend.dual / size, vec4(-real.xyz, real.w)).xyz;
    return transpose(mat4x3(axes[0], axes[1], axes[2], blend.origin + shift));
}

#endif
