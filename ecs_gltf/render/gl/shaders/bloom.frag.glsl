// Blurs a target into one of another size. With EG_THRESHOLD it keeps only the light that glows.
uniform sampler2D eg_map0;
in vec2 eg_place;
out vec4 color;

const float GLOWS_FROM = 1.5;  // A white wall in the sun stays under this.
const float BRIGHTEST = 40.0;  // so that one sparkling pixel does not flash

void main() {
#ifdef EG_THRESHOLD
    vec3 light = texture(eg_map0, eg_place).rgb;
    float peak = eg_peak(light);
    color = vec4(peak > GLOWS_FROM ? light * min(peak - GLOWS_FROM, BRIGHTEST) / peak : vec3(0.0), 1.0);
#else
    vec2 texel = 1.0 / vec2(textureSize(eg_map0, 0));
    color = texture(eg_map0, eg_place);
    color += texture(eg_map0, eg_place + texel) + texture(eg_map0, eg_place - texel);
    texel.x = -texel.x;
    color += texture(eg_map0, eg_place + texel) + texture(eg_map0, eg_place - texel);
    color /= 5.0;
#endif
}
