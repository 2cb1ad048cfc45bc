uniform sampler2D eg_map0;
uniform int part;
uniform vec4 ink;
in vec2 texel;
out vec4 color;

void main() {
    color = vec4(ink.rgb, ink.a * (part == 2 ? 1.0 : texelFetch(eg_map0, ivec2(texel), 0)[part & 1]));
}
