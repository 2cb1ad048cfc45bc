// Turns each joint's world matrix into its joint matrix, in place: world x inverse bind.

layout(local_size_x = 64) in;

layout(std430, binding = 0) buffer Palette { mat3x4 palette[]; };  // three rows per matrix
layout(std430, binding = 1) readonly buffer Binds { int binds[]; };  // -1 for a rigid mesh's matrix
layout(std430, binding = 2) readonly buffer InverseBinds { mat4 inverse_binds[]; };

void main() {
    int slot = int(gl_GlobalInvocationID.x);
    if (slot >= binds.length() || binds[slot] < 0) return;
    mat4 bind = inverse_binds[binds[slot]];
    mat3x4 rows = palette[slot];
    for (int row = 0; row < 3; row++)
        palette[slot][row] = rows[row].xyz * mat4x3(bind) + vec4(0.0, 0.0, 0.0, rows[row].w);
}
