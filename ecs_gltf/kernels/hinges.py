"""Keeps a hinge from showing far past its limit, in the step or two that an engine takes to stop it."""

import math

from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.kinds import Doubles2, Floats3, Ints2
from ecs_gltf.kernels.simd import Vec4, load, vec
from ecs_gltf.kernels.vector import about, compose, conjugate, dot


@inline
def _rotation(poses: Doubles2, link: int) -> Vec4:
    return vec(poses[link, 3], poses[link, 4], poses[link, 5], poses[link, 6])


@kernel
def cap_hinges(poses: Doubles2, links: Ints2, hinges: Floats3) -> None:
    """`links` has each hinge's link and its parent, parents first.

    A row of `hinges` has its rotation at rest; its axis; and its middle angle, with how far it may stray.
    """
    for index in range(len(links)):
        link, axis, span = links[index, 0], load(hinges, 3 * index + 1), load(hinges, 3 * index + 2)
        own = _rotation(poses, link)
        rest = compose(_rotation(poses, links[index, 1]), load(hinges, 3 * index))
        turn = compose(conjugate(rest), own)
        aside = (2 * math.atan2(dot(axis, turn), turn[3]) - span[0] + math.pi) % (2 * math.pi) - math.pi
        if abs(aside) > span[1]:
            own = compose(own, about(axis, math.copysign(span[1], aside) - aside))
            for lane in range(4):
                poses[link, 3 + lane] = own[lane]
