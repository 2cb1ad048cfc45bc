"""Tells Bullet which links collide, and how they grip, bounce and give way."""

import math
from collections.abc import Sequence
from itertools import combinations

from ecs_gltf.asset.physics import MAX_GROUPS
from ecs_gltf.physics.backend import Link
from ecs_gltf.physics.bullet import articulation
from ecs_gltf.physics.bullet.articulation import Pair
from ecs_gltf.physics.bullet.client import Client
from ecs_gltf.physics.bullet.pool import Built
from ecs_gltf.physics.groups import ALL

# Bullet's filter bits. Rays have the first, and miss any body whose mask leaves it out. Each group
# then has a bit for its dynamic members and one for the others, which never collide with each other.
_RAYS, _DYNAMIC, _FIXED = 1, 1, 1 + MAX_GROUPS
_BOUNCY_ERP, _RIGID = 0.005, 1e9
# N/m and N·s/m. An unyielding arm that presses a ragdoll onto its straight legs makes it blow up.
_FLESH = {"contactStiffness": 2e4, "contactDamping": 300}


class Surfaces:
    def __init__(self, client: Client, time_step: float) -> None:
        self._client, self._time_step = client, time_step
        self._rules: dict[int, dict[Pair, bool]] = {}  # by body number, which they outlive

    def set_material(self, body: int, index: int, link: Link) -> None:
        dynamic = link.motion == "dynamic"
        # Bullet multiplies a pair's frictions.
        self._client.changeDynamics(
            body, index, lateralFriction=math.sqrt(link.friction), restitution=link.bounce
        )
        if dynamic and link.restitution:
            # Bullet adds the push that undoes penetration to a bounce, and takes away the braking
            # before contact. This makes the first tiny, and turns the second off.
            self._client.changeDynamics(
                body,
                index,
                contactStiffness=_BOUNCY_ERP * _RIGID / self._time_step,
                contactDamping=_RIGID,
                contactProcessingThreshold=0,
            )
        if link.soft:
            self._client.changeDynamics(body, index, **_FLESH)
        groups, mask = link.groups & ALL, link.mask & ALL if link.solid else 0
        mask = _RAYS | mask << _DYNAMIC | (mask << _FIXED if dynamic else 0)
        self._client.setCollisionFilterGroupMask(
            body, index, groups << (_DYNAMIC if dynamic else _FIXED), mask
        )

    def set_rules(self, built: Built, links: Sequence[Link]) -> None:
        """A rule overrides the filter bits and cannot be deleted, so old ones are overwritten."""
        apart = built.overlapping | articulation.overlapping(self._client, built.id, built.indices)
        rules = self._rules.setdefault(built.id, {})
        wanted = dict.fromkeys([*rules, *apart], False) | dict.fromkeys(built.helpers, True)
        for (a, one), (b, other) in combinations(
            sorted(zip(built.indices, links, strict=True), key=lambda item: item[0]), 2
        ):
            if (a, b) in rules and (a, b) not in apart:
                jointed = any(
                    x.constraint and links[x.constraint.parent] is y for x, y in ((one, other), (other, one))
                )
                agreed = one.groups & other.mask and other.groups & one.mask
                wanted[a, b] = bool(one.solid and other.solid and agreed and not jointed)
        for (a, b), collide in sorted(wanted.items()):
            if rules.get((a, b)) != collide:
                self._client.setCollisionFilterPair(built.id, built.id, a, b, int(collide))
        rules.update(wanted)
