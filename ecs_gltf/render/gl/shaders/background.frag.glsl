// Draws the sky or the flat background colour.
#include sky.glsl
in vec2 eg_place;
out vec4 color;

void main() {
    // An orthographic view gets the sky of a perspective one, since its own rays are all parallel.
    float zoom = eg_frame.perspective != 0.0 ? 1.0 : 0.4 / length(eg_frame.up);
    vec2 aside = (eg_place * 2.0 - 1.0) * zoom;
    color = eg_background(normalize(eg_frame.right * aside.x + eg_frame.up * aside.y - eg_frame.back), 0.0);
    // Up to half a level of ordered noise hides the bands in a gradient.
    float noise = fract(dot(floor(gl_FragCoord.xy), vec2(0.7548777, 0.5698403))) - 0.5;
    color.rgb += noise * sqrt(color.rgb) * 0.008 * color.a;
}
