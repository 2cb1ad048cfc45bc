"""The attachment of a prop to a hand by the prop's grab point."""

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Floats
from ecs_gltf.asset import affine
from ecs_gltf.scene.storage.storage import Storage


def attach(storage: Storage, prop: int, grip: int, hand: int, offset: Floats) -> None:
    """Parent `prop` to `hand`, and move it so that its `grip` entity lies at `offset`.

    `offset` is a `(3, 4)` local transform in the hand's space. The prop keeps its world scale.
    """
    table = storage.transforms
    socket_to_world = table.world_of(storage.row_of(hand)) @ affine.compose(offset[0, :3], offset[1], [1])
    correction = _without_scale(socket_to_world) @ np.linalg.inv(
        _without_scale(table.world_of(table.rows[grip]))
    )
    prop_to_world = correction @ table.world_of(table.rows[prop])
    storage.set_parent(prop, hand, keep_world=True)
    table.place(table.rows[prop], prop_to_world)


def _without_scale(matrix: Array) -> Doubles:
    return affine.compose(*affine.decompose(matrix)[:2], [1])
