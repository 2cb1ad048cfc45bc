// One triangle that covers the screen, on the far plane.
out vec2 eg_place;  // from 0 to 1, from the bottom left

void main() {
    eg_place = 2.0 * vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(2.0 * eg_place - 1.0, 1.0, 1.0);
}
