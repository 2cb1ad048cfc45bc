// Each instance is a quad of the atlas, as a strip of four vertices. Pixels count from the top left.
layout(location = 0) in vec4 quad;  // its corner in the text's box, and its size
layout(location = 1) in vec2 source;
uniform vec4 box;
uniform int part;  // letters, their outlines, or the box itself
out vec2 texel;

void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    vec2 pixel = box.xy + (part == 2 ? corner * box.zw : quad.xy + corner * quad.zw);
    gl_Position = vec4((2.0 * pixel / eg_frame.viewport - 1.0) * vec2(1.0, -1.0), 0.0, 1.0);
    texel = source + corner * quad.zw;
}
