// A rectangle on the far plane, as a strip of four vertices.

uniform vec4 rectangle;  // two opposite corners, in clip space
out vec2 corner;

void main() {
    corner = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(mix(rectangle.xy, rectangle.zw, corner), 1.0, 1.0);
}
