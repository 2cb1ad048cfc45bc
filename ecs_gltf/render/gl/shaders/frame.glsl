// The per-frame uniforms that every shader gets. `render/frame.py` and `gl/frame_data.py` fill them, in this order.
layout(std140, row_major) uniform EgFrame {
    vec4 texel_sizes;  // each cascade's texel size, in metres
    vec3 eye;            float perspective;
    vec3 back;           float time;
    vec3 right;          float fog_density;  // `right` and `up` reach the screen's edge at depth 1
    vec3 up;             float ambient;
    vec3 sky;            float tone_mapping;
    vec3 horizon;        float directional_count;  // of the lamps, which have those first
    vec3 ground;         float cascade_count;
    vec3 background;     float has_background;
    vec3 sun_direction;  float pixel_scale;
    vec3 sun_color;      float bloom;
    vec2 viewport;       vec2 panorama_turn;  // its cosine and sine
    float slice_start, slice_density, depth_slope, depth_offset;
    int instances, morphs, lamps, clusters, indices;  // where each begins in `eg_data`
    mat4 to_clip[EG_VIEWS];  // the camera, the cascades, and then the faces of lamps
} eg_frame;

#define TIME eg_frame.time
#define CAMERA_POSITION eg_frame.eye
const float EG_PI = 3.14159265;

float eg_peak(vec3 color) { return max(max(color.r, color.g), color.b); }
