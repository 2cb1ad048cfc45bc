uniform float opacity;
in vec4 line_color;
out vec4 color;

void main() {
    color = vec4(line_color.rgb, line_color.a * opacity);
}
