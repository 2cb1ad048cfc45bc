// Averages a pixel's samples. Those beyond white count for less, or the edge of a highlight would be jagged.
uniform sampler2DMS eg_map0;
out vec4 color;

void main() {
    float total = 0.0;
    color = vec4(0.0);
    for (int i = 0; i < EG_SAMPLES; i++) {
        vec4 light = texelFetch(eg_map0, ivec2(gl_FragCoord.xy), i);
        float weight = 1.0 / max(eg_peak(light.rgb), 1.0);
        color += light * weight;
        total += weight;
    }
    color /= total;
}
