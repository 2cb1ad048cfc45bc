"""Puts a prop into a hand by its grab point."""

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Floats
from ecs_gltf.asset import affine
from ecs_gltf.scene.storage.storage import Storage


def attach(storage: Storage, prop: int, grip: int, hand: int, offset: Floats) -> None:
    """`offset` is a row of `local`: where the grip goes, in the hand's space."""
    table = storage.transforms
    palm = table.world_of(storage.row_of(hand)) @ affine.compose(offset[0, :3], offset[1], [1])
    move = _rigid(palm) @ np.linalg.inv(_rigid(table.world_of(table.rows[grip])))
    held = move @ table.world_of(table.rows[prop])
    storage.set_parent(prop, hand, keep_world=True)
    table.place(table.rows[prop], held)


def _rigid(matrix: Array) -> Doubles:
    return affine.compose(*affine.decompose(matrix)[:2], [1])
