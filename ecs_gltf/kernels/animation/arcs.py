"""Keeps a fade on the arc that it began on, when the shorter arc between two rotations changes sides.

A fader remembers its few slots whose rotations are far apart. Each entry is 0 if it is free, and otherwise
the slot plus one, times four, plus the bits below.
"""

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.simd import Vec4
from ecs_gltf.kernels.math.vector import dot, normalize_or, slerp

FAR = 0.5  # the cosine of half of 120 degrees
_WAS_NEGATIVE = 1  # the two quaternions' dot product
_IS_LONG = 2
_FULL_TURN = 0.995  # Nearer than this to a whole turn, the long arc has no clear axis.
_MAX_SLOT = 16_000


@inline
def has_arcs(arcs: Array) -> bool:
    used = 0
    for entry in arcs:
        used |= entry
    return used != 0


@routine
def slerp_on_arc(arcs: Array, slot: int, a: Vec4, b: Vec4, fraction: float, has_wrapped: bool) -> Vec4:
    """As `slerp`, but it goes on the long way round once the two have moved through half a turn apart.

    A loop that `has_wrapped` may have changed a quaternion's sign, which is no such move.
    """
    cosine = dot(a, b)
    at = len(arcs)
    for index in range(len(arcs)):
        if arcs[index] >> 2 == slot + 1 or (not arcs[index] and at == len(arcs)):
            at = index
    if at == len(arcs) or slot > _MAX_SLOT:
        return slerp(a, b, fraction)
    is_long = arcs[at] & _IS_LONG != 0
    has_crossed = arcs[at] != 0 and (arcs[at] & _WAS_NEGATIVE != 0) != (cosine < 0)
    is_long = is_long != (has_crossed and abs(cosine) < FAR and not has_wrapped) and abs(cosine) < _FULL_TURN
    arcs[at] = (4 * (slot + 1) + _IS_LONG * is_long + (cosine < 0)) * (is_long or abs(cosine) < FAR)
    if not is_long:
        return slerp(a, b, fraction)
    middle = normalize_or(a + b if cosine < 0 else a - b, a)
    return slerp(a, middle, 2 * fraction) if fraction < 0.5 else slerp(middle, b, 2 * fraction - 1)
