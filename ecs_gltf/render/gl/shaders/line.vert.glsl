// Each instance is a line, widened on screen into a strip of four vertices.

layout(location = 0) in vec3 start;
layout(location = 1) in vec3 end;
layout(location = 2) in vec4 tint;
out vec4 line_color;

const float WIDTH = 1.6;  // pixels

void main() {
    vec4 a = eg_frame.to_clip[0] * vec4(start, 1.0), b = eg_frame.to_clip[0] * vec4(end, 1.0);
    // Cut at the near plane: a point behind the camera has no place on screen.
    float front_a = a.z + a.w, front_b = b.z + b.w;
    if (front_a < 0.0 && front_b > 0.0) a = mix(a, b, front_a / (front_a - front_b));
    else if (front_b < 0.0 && front_a > 0.0) b = mix(b, a, front_b / (front_b - front_a));

    vec2 along = (b.xy / b.w - a.xy / a.w) * eg_frame.viewport.xy;
    vec2 across = vec2(-along.y, along.x) / max(length(along), 1e-9);
    gl_Position = (gl_VertexID & 2) == 0 ? a : b;
    float side = (gl_VertexID & 1) == 0 ? WIDTH : -WIDTH;
    gl_Position.xy += across * side * eg_frame.pixel_scale / eg_frame.viewport.xy * gl_Position.w;
    // A little towards the camera, so that a line on a surface is not half hidden by it.
    gl_Position.z -= (eg_frame.perspective != 0.0 ? 0.003 * (gl_Position.w - gl_Position.z) : 1e-5);
    line_color = tint;
}
