// The per-frame uniforms that every shader gets. `render/frame.py` fills them, in this order.

struct EgLight {
    vec4 position;   // w: 1 / range, or -1 for a directional light
    vec4 direction;  // w: the slope of a spot's falloff over the cosine
    vec4 color;      // w: the offset of a spot's falloff
};

layout(std140, row_major) uniform EgFrame {
    mat4 to_clip[4];  // the camera, then the shadow cascades
    vec4 texel_sizes;  // each cascade's texel size, in metres
    vec3 eye;            float perspective;
    vec3 back;           float time;
    vec3 right;          float fog_density;  // `right` and `up` reach the screen's edge at depth 1
    vec3 up;             float ambient;
    vec3 sky;            float tone_mapping;
    vec3 horizon;        float light_count;
    vec3 ground;         float cascade_count;
    vec3 background;     float has_background;
    vec3 sun_direction;  float pixel_scale;
    vec3 sun_color;      float unused;
    vec4 viewport;
    EgLight lights[EG_MAX_LIGHTS];
} eg_frame;

#define TIME eg_frame.time
#define CAMERA_POSITION eg_frame.eye
