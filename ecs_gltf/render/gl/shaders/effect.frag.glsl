// Runs a game's own `effect`. Its UVs count from the top left, as a texture's do.
uniform sampler2D eg_map0;
#if EG_SAMPLES > 1
uniform sampler2DMS eg_map1;
#else
uniform sampler2D eg_map1;
#endif
in vec2 eg_place;
out vec4 eg_out;

#define SCREEN_SIZE eg_frame.viewport

vec3 COLOR(vec2 uv) { return texture(eg_map0, vec2(uv.x, 1.0 - uv.y)).rgb; }

float DEPTH(vec2 uv) {
    vec2 pixel = clamp(vec2(uv.x, 1.0 - uv.y) * SCREEN_SIZE, vec2(0.0), SCREEN_SIZE - 1.0);
    float z = 2.0 * texelFetch(eg_map1, ivec2(pixel), 0).r - 1.0;
    if (z == 1.0) return 1e30;
    return eg_frame.perspective != 0.0 ? eg_frame.depth_offset / (z + eg_frame.depth_slope)
                                       : (eg_frame.depth_offset - z) / eg_frame.depth_slope;
}

vec3 effect(vec2 uv);

#include user

void main() {
    eg_out = vec4(clamp(effect(vec2(eg_place.x, 1.0 - eg_place.y)), 0.0, 6e4), texture(eg_map0, eg_place).a);
}
