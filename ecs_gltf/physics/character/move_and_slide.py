"""One frame of one character controller.

Its capsule floats a step's height above its feet and is pushed out of what it meets. A ball that is
dropped from there finds the ground, so steps need no special case.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.physics.bodies import BONE, CONTROLLER
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.character.controller import CharacterController
from ecs_gltf.physics.collision.hit import Hit
from ecs_gltf.physics.collision.queries import Queries

_PROBE_RADIUS = 0.4  # of the capsule's radius: the ball that finds the ground
_SKIN = 0.02  # of the capsule's radius: how near counts as touching
_MAX_DEPENETRATIONS = 4
_MAX_SUBSTEPS = 64


class Support(NamedTuple):
    """The ground that a probe has found under the character."""

    rise: float  # metres from the feet up to the ground
    ground: Hit
    walkable: bool


class MoveAndSlide:
    """One controller's collide-and-slide for a frame, in world space.

    `feet` is the position reached so far, and `pushed` holds the props that the capsule has pressed on.
    """

    def __init__(
        self, queries: Queries, controller: CharacterController, feet: Doubles, scale: Doubles, up: Doubles
    ) -> None:
        self._queries = queries
        self._momentum = controller._momentum
        self._up = up
        self.feet = feet
        self.height = controller.height * scale[1]
        self.radius = min(controller.radius * max(scale[0], scale[2]), self.height / 2)
        self.step = min(controller.step_height * scale[1], self.height - 2 * self.radius)
        self._min_upness = math.cos(min(controller.max_slope, math.pi / 2 - 0.01))
        self._capsule = up, self.height - self.step - 2 * self.radius, self.radius
        self._middle = up * (self.height + self.step) / 2
        self.obstacles: list[Body] = []
        self.pushed: dict[Body, Hit] = {}

    def walk(self, shift: Doubles) -> None:
        """Move by a horizontal `shift` in metres, sliding along walls and following the ground."""
        substeps = self._count_substeps(float(np.linalg.norm(shift)))
        for _ in range(substeps):
            motion = shift / substeps
            goal = self.feet
            for _ in range(2):
                tried = self._depenetrate(self.feet + motion)
                support = self._support(tried, self.step if self._momentum.ground else 0)
                if support is None or support.rise <= _SKIN * self.radius or support.walkable:
                    goal = tried
                    if self._momentum.ground or (support and support.rise > 0):
                        goal = self._stand(tried, support)
                    break
                wall = self._horizontal(support.ground.normal)  # Too steep or too high: go along it.
                motion = motion - wall * min(float(motion @ wall), 0)
            self.feet = goal

    def fall(self, rise: float) -> None:
        """Move up `rise` metres, or down if negative. A ceiling or a landing zeroes the vertical speed."""
        momentum = self._momentum
        substeps = self._count_substeps(abs(rise))
        for _ in range(substeps):
            before = self.feet
            wanted = self.feet + self._up * rise / substeps
            self.feet = self._depenetrate(wanted)
            if rise > 0:
                if (self.feet - wanted) @ self._up < -1e-6:  # a ceiling
                    momentum.vertical_speed = 0
                    return
                continue
            support = self._support(self.feet, 0)
            if support and support.rise >= 0 and support.walkable:
                self.feet = self.feet + self._up * support.rise
                momentum.ground = support.ground
                momentum.vertical_speed = 0
                return
            if support and support.rise > 0:  # It slides down what is too steep.
                upness = float(support.ground.normal @ self._up)
                aside = support.rise * upness / math.sqrt(max(1 - upness**2, 1e-6))
                self.feet = self._depenetrate(
                    self.feet + self._horizontal(support.ground.normal) * min(aside, self.radius / 2)
                )
                # Held between steep sides, it must be able to jump out.
                again = self._support(self.feet, 0)
                if (
                    again
                    and again.rise > _PROBE_RADIUS * self.radius
                    and again.ground.normal @ support.ground.normal < upness
                ):
                    self.feet = before
                    momentum.ground = support.ground
                    momentum.vertical_speed = 0
                    return

    def _count_substeps(self, distance: float) -> int:
        return min(max(math.ceil(distance / (_PROBE_RADIUS * self.radius)), 1), _MAX_SUBSTEPS)

    def _stand(self, feet: Doubles, support: Support | None) -> Doubles:
        """Return `feet` snapped to walkable ground, or the old position if there is no room overhead.

        It updates `ground` too. With no walkable `support` that is None, and `feet` is returned as it is.
        """
        if support is None or not support.walkable:
            self._momentum.ground = None
            return feet
        raised = feet + self._up * support.rise
        overhead = self._deepest(raised) if support.rise > _SKIN * self.radius else None
        if overhead and overhead[0].distance < -_SKIN * self.radius and overhead[0].normal @ self._up < -0.5:
            return self.feet
        if self._momentum.vertical_speed <= 0:
            self._momentum.ground = support.ground
            self._momentum.vertical_speed = 0
        return raised

    def _deepest(self, feet: Doubles) -> tuple[Hit, Body] | None:
        """Return the deepest overlap of the capsule at `feet` with an obstacle, and that obstacle."""
        centre = feet + self._middle
        gaps = ((self._queries.penetration(centre, *self._capsule, body), body) for body in self.obstacles)
        found = ((gap, body) for gap, body in gaps if gap)
        return min(found, key=lambda item: item[0].distance, default=None)

    def _depenetrate(self, feet: Doubles) -> Doubles:
        """Return `feet` pushed out of the obstacles, and note the props among them in `pushed`."""
        for _ in range(_MAX_DEPENETRATIONS):
            deepest = self._deepest(feet)
            if deepest is None or deepest[0].distance > -1e-4 * self.radius:
                break
            gap, body = deepest
            if body.dynamic:
                self.pushed[body] = gap
            upness = float(gap.normal @ self._up)
            if body.traits & (CONTROLLER | BONE):  # Nobody stands on a character, or is pressed down by one.
                aside = self._horizontal(gap.normal) if abs(upness) < 0.99 else self._sideways()
                feet = feet + aside * min(
                    -gap.distance / math.sqrt(max(1 - upness**2, 0.02)), self.radius / 2
                )
            elif upness < -0.5 and not self._momentum.ground:  # Only a jump is stopped from above.
                feet = feet - np.multiply(gap.normal, gap.distance)
            elif abs(upness) < 0.99:
                feet = feet + self._horizontal(gap.normal) * min(
                    -gap.distance / math.sqrt(1 - upness**2), self.radius
                )
            elif upness > 0:  # It has been put into the ground.
                feet = feet - self._up * gap.distance
            else:
                break
        return feet

    def _support(self, feet: Doubles, below: float) -> Support | None:
        """Find the ground between a step above `feet` and `below` metres under them."""
        ball = _PROBE_RADIUS * self.radius
        up = self._up
        momentum = self._momentum
        above = self.step + self.radius - ball
        start = feet + up * (above + ball)
        reach = above + below + _SKIN * self.radius
        hits = []
        for obstacle in self.obstacles:
            if not obstacle.traits & (CONTROLLER | BONE):
                hit = self._queries.cast(start, -up, reach, ball, obstacle)
                # It lands on props, and stays on them, but kicks those that it walks into.
                kicked = obstacle.dynamic and momentum.ground and momentum.ground.entity != obstacle.entity
                if hit and not (kicked and above - hit.distance > ball):
                    hits.append((hit, obstacle))
        if not hits:
            return None
        first, obstacle = min(hits, key=lambda item: (item[0].distance, item[0].entity))
        normal = first.normal
        if normal @ up < self._min_upness:  # The edge of a step has a steep normal, though its top is level.
            inside = first.point - self._horizontal(normal) * ball / 8
            top = self._queries.cast(inside + up * ball, -up, 1.25 * ball, ball / 16, obstacle)
            normal = top.normal if top and top.distance else normal
        ground = Hit(first.entity, first.point, normal, 0.0, first.surface)
        rise = above - first.distance
        stood_at = momentum.ground.point if momentum.ground else feet
        # On an edge the ball's own rise would let it creep up any height, so the edge's counts.
        climb = rise if first.normal @ up >= self._min_upness else (first.point - stood_at) @ up
        return Support(
            rise, ground, bool(normal @ up >= self._min_upness and climb <= self.step + _SKIN * self.radius)
        )

    def _horizontal(self, direction: ArrayLike) -> Doubles:
        """Return the horizontal part of a direction, normalized."""
        level: Doubles = np.subtract(direction, self._up * (self._up @ np.asarray(direction)))
        return level / (math.hypot(*level) or 1)

    def _sideways(self) -> Doubles:
        return quat.rotate(quat.between((0, 0, 1), self._up), (1, 0, 0))
