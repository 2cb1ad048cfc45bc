"""The nearest points of a segment and a simple shape, in closed form. Most queries need no more than these.

A segment is a start and a span, which may be zero. Each function returns the vector from the shape to the
segment, which is zero where they meet, and that vector's start on the shape.
"""

from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.physics.collision.points import Point, add_scaled, cross3, dot3, scaled, subtract


@inline
def _clamp(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


@inline
def point_to_box(point: Point, half: Point) -> tuple[Point, Point]:
    x, y, z = half
    nearest = _clamp(point[0], -x, x), _clamp(point[1], -y, y), _clamp(point[2], -z, z)
    return subtract(point, nearest), nearest


@routine
def segment_to_segment(start: Point, span: Point, tail: Point, edge: Point) -> tuple[Point, Point]:
    apart = subtract(start, tail)
    span_square = dot3(span, span)
    edge_square = dot3(edge, edge)
    shared = dot3(span, edge)
    along_span = 0.0
    skew = span_square * edge_square - shared * shared
    if skew > 1e-12 * span_square * edge_square:
        along_span = _clamp((shared * dot3(apart, edge) - edge_square * dot3(apart, span)) / skew, 0.0, 1.0)
    along_edge = (
        _clamp((dot3(apart, edge) + along_span * shared) / edge_square, 0.0, 1.0) if edge_square else 0.0
    )
    if span_square:
        along_span = _clamp((along_edge * shared - dot3(apart, span)) / span_square, 0.0, 1.0)
    nearest = add_scaled(tail, edge, along_edge)
    return subtract(add_scaled(start, span, along_span), nearest), nearest


@inline
def triangle_normal(a: Point, b: Point, c: Point) -> Point:
    """Return a triangle's normal, as long as twice its area."""
    return cross3(subtract(b, a), subtract(c, a))


@inline
def is_over_triangle(point: Point, a: Point, b: Point, c: Point, normal: Point) -> bool:
    """Return whether a point lies within a triangle, as seen along its normal."""
    return (
        dot3(triangle_normal(a, b, point), normal) >= 0
        and dot3(triangle_normal(b, c, point), normal) >= 0
        and dot3(triangle_normal(c, a, point), normal) >= 0
    )


@routine
def segment_to_triangle(start: Point, span: Point, a: Point, b: Point, c: Point) -> tuple[Point, Point]:
    normal = triangle_normal(a, b, c)
    square = dot3(normal, normal)
    if square:
        height = dot3(subtract(start, a), normal)
        climb = dot3(span, normal)
        along = _clamp(-height / climb, 0.0, 1.0) if climb else 0.0
        lowest = add_scaled(start, span, along)
        if is_over_triangle(lowest, a, b, c, normal):
            offset = scaled(normal, 0.0 if 0 < along < 1 else (height + along * climb) / square)
            return offset, subtract(lowest, offset)
    best = segment_to_segment(start, span, a, subtract(b, a))
    for tail, head in ((b, c), (c, a)):
        other = segment_to_segment(start, span, tail, subtract(head, tail))
        best = other if dot3(other[0], other[0]) < dot3(best[0], best[0]) else best
    return best
