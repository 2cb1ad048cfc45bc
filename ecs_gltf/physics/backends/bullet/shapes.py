"""Bullet's collision shapes. It never frees one, so equal ones are shared."""

import hashlib
import shutil
import weakref
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from tempfile import mkdtemp

from ecs_gltf.physics.backend import Shape
from ecs_gltf.physics.bullet.client import Client, bullet
from ecs_gltf.physics.bullet.urdf import write_obj

# The second keeps bodies from catching on seams. It works from the front, and only on a multibody.
_SMOOTH_MESH = bullet.GEOM_FORCE_CONCAVE_TRIMESH | bullet.GEOM_CONCAVE_INTERNAL_EDGE


def identity_of(shape: Shape) -> tuple[object, ...]:
    arrays = [array.tobytes() for array in (shape.points, shape.triangles) if array is not None]
    sizes = tuple(f"{size:.4e}" for size in shape.sizes)
    turn = (shape.rotation.round(4) + 0.0).tobytes()
    return shape.type, sizes, turn, hashlib.sha256(b"".join(arrays)).digest() if arrays else b""


class Shapes:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._ids: dict[object, int] = {}
        self._known = weakref.WeakKeyDictionary[Shape, int]()
        self.close: Callable[[], object] = lambda: None

    def __len__(self) -> int:
        return len(self._ids)

    def id_of(self, shape: Shape) -> int:
        if (found := self._known.get(shape)) is None:
            key = identity_of(shape)
            found = self._known[shape] = self._ids[key] = (
                self._ids[key] if key in self._ids else self._make(shape)
            )
        return found

    def _make(self, shape: Shape) -> int:
        create = self._client.createCollisionShape
        if shape.type != "sphere" and shape.rotation[:3].round(4).any():  # Turned, it is a compound.
            create = partial(create, collisionFrameOrientation=shape.rotation.tolist())
        if shape.type == "sphere":
            return int(create(bullet.GEOM_SPHERE, radius=shape.sizes[0]))
        if shape.type == "capsule":
            return int(create(bullet.GEOM_CAPSULE, radius=shape.sizes[0], height=shape.sizes[1]))
        if shape.type == "box":
            return int(create(bullet.GEOM_BOX, halfExtents=shape.sizes))
        flags = _SMOOTH_MESH if shape.type == "mesh" else 0
        path = write_obj(shape, self._folder / f"{len(self._ids)}.obj")
        return int(create(bullet.GEOM_MESH, fileName=path, flags=flags))

    @cached_property
    def _folder(self) -> Path:
        """Bullet reopens a shape's file for each body that uses it, so the files last until `close`."""
        folder = mkdtemp(prefix="ecs_gltf-")
        self.close = weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)
