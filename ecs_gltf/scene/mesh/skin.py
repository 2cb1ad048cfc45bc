"""The `Skin` component and its table."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Floats
from ecs_gltf.asset.frozen import freeze_array
from ecs_gltf.asset.model.scene_graph import SkinData
from ecs_gltf.kernels.scene.skinning import SKIN, Skins, update_joint_matrices
from ecs_gltf.scene.storage.backlog import Backlog
from ecs_gltf.scene.storage.esper_bridge import sync_current
from ecs_gltf.scene.storage.handle import GONE, Handle, already_used, not_in_world
from ecs_gltf.scene.storage.pool import MATRIX, Pool, SharedPool
from ecs_gltf.scene.transform.table import TransformTable
from ecs_gltf.scene.values import snapshot


class Skin(Handle):
    """The binding that makes an entity's `Mesh` follow `joints` in place of its own `Transform`.

    `inverse_binds` is `(J, 4, 4)`, from the mesh's space into each joint's; identities if left out.
    Put one `Skin` on several entities, and their meshes share its joint matrices.
    """

    __slots__ = (
        "_dual_quaternion",
        "_held",
        "_inverse_binds",
        "_joints",
        "_name",
        "_row",
        "_table",
        "_users",
    )

    def __init__(
        self,
        joints: Sequence[int],
        inverse_binds: ArrayLike | None = None,
        *,
        name: str = "",
        dual_quaternion: bool = False,
    ) -> None:
        if not len(joints) or not all(isinstance(joint, int | np.integer) for joint in joints):
            raise ValueError(f"a Skin's joints must be one or more entity ids, not {joints!r}")
        data = SkinData(joints, inverse_binds, name=name, dual_quaternion=dual_quaternion)
        if data.inverse_binds.shape != (len(joints), 4, 4) or not np.isfinite(data.inverse_binds).all():
            raise ValueError(
                f"a Skin of {len(joints)} joints needs finite inverse binds of shape ({len(joints)}, 4, 4)"
            )
        self._set_up(tuple(map(int, joints)), data)

    def _set_up(self, joints: tuple[int, ...], data: SkinData) -> "Skin":
        """Initialize the skin without validation, and return it."""
        self._joints = joints
        self._name = data.name
        self._dual_quaternion = bool(data.dual_quaternion)
        self._inverse_binds: Floats = data.inverse_binds
        self._table: Any = None
        self._row = 0
        self._users = 0
        self._held: Sequence[int] = ()  # the transform blocks of its joints
        return self

    @property
    def joints(self) -> tuple[int, ...]:
        """The joint entities, in the order that the mesh's `JOINTS_n` count them."""
        return self._joints

    @property
    def inverse_binds(self) -> Floats:
        """The `(J, 4, 4)` inverse bind matrices, from the mesh's space into each joint's."""
        return self._inverse_binds

    @property
    def name(self) -> str:
        """The skin's name in the file."""
        return self._name

    @property
    def dual_quaternion(self) -> bool:
        """Whether joints blend as dual quaternions, so that a twisted limb stays full. It can be set."""
        return self._dual_quaternion

    @dual_quaternion.setter
    def dual_quaternion(self, value: bool) -> None:
        if self._table is not None:
            self._table.set_dual_quaternion(self._row, bool(value))
        self._dual_quaternion = bool(value)

    @property
    def joint_matrices(self) -> Floats:
        """The current `(J, 4, 4)` skinning matrices: each joint's world matrix times its inverse bind."""
        sync_current()
        if self._table is None:
            raise not_in_world(Skin)
        return snapshot(self._table.matrices_of(self._row).swapaxes(1, 2))

    def __reduce__(self) -> tuple[Any, ...]:
        make = partial(Skin, name=self._name, dual_quaternion=self._dual_quaternion)
        return make, (self._joints, self._inverse_binds)

    def __repr__(self) -> str:
        return f"<Skin {self._name!r} of {len(self._joints)} joints>"


class SkinTable:
    """The joint matrices of every `Skin` in use, with one row for a skin however many entities have it."""

    def __init__(self, transforms: TransformTable, backlog: Backlog) -> None:
        self._backlog = backlog
        self._transforms = transforms
        self._skins = Pool(SKIN)
        self._joints = Pool("i4", MATRIX)
        self._binds = SharedPool(MATRIX)
        self._seen = -1  # `transforms.recomputed` at the last refresh, or -1 if a skin is new

    @property
    def columns(self) -> Skins:
        rows, matrices = self._joints.columns
        return Skins(self._skins.data, rows, matrices, self._binds.data)

    @property
    def binds_version(self) -> object:
        """A token that changes whenever `columns.inverse_binds` does."""
        return self._binds.version

    def acquire(self, skin: Skin, entity: int) -> int:
        """Add `entity` as a user of a skin, and return the skin's row."""
        if skin._table is None:
            self._add(skin, entity)
        elif skin._table is not self:
            raise already_used(Skin, entity)
        skin._users += 1
        return skin._row

    def _add(self, skin: Skin, entity: int) -> None:
        try:
            rows = list(map(self._transforms.rows.__getitem__, skin._joints))
        except KeyError as error:
            raise ValueError(
                f"the Skin of entity {entity} has joint {error}, which is not an entity with a Transform"
            ) from None
        binds = skin._inverse_binds
        first_bind = self._binds.acquire(binds, lambda: [freeze_array(binds.swapaxes(1, 2), np.float32)])
        skin._table = self
        skin._row = self._skins.allocate()
        skin._held = self._transforms.hold(rows)
        self._skins.data[skin._row] = (
            -1,
            self._joints.add(rows),
            len(rows),
            first_bind,
            skin._dual_quaternion,
        )
        self._seen = -1

    def set_dual_quaternion(self, row: int, value: bool) -> None:
        self._skins.data["dual_quaternion"][row] = value
        self._transforms.touch(self._joints.data.item(self._skins.data["joints"][row]))  # for new bounds

    def release(self, skin: Skin, *, despawned: bool) -> None:
        """Remove a user of a skin. The last frees its rows, and invalidates the skin if `despawned`."""
        skin._users -= 1
        if skin._users:
            return
        if despawned:
            self._backlog.add(partial(self._free, skin))
        else:
            self._free(skin)
        skin._table = GONE if despawned else None

    def _free(self, skin: Skin) -> None:
        first_joint, joint_count = self._skins.data.item(skin._row)[1:3]
        self._joints.free(first_joint, joint_count)
        self._skins.data["joint_count"][skin._row] = 0
        self._skins.free(skin._row)
        self._binds.release(skin._inverse_binds)
        self._transforms.release_blocks(skin._held)

    def refresh(self) -> None:
        """Bring world matrices and joint matrices up to date."""
        transforms = self._transforms
        transforms.propagate()
        if self._seen != transforms.recomputed and self._skins.end:
            args = self.columns, transforms.nodes.world, transforms.nodes.stamp
            moved = min(transforms.recomputed - self._seen, self._joints.end)
            transforms.thread_pool.share(update_joint_matrices, args, self._skins.end, moved)
        self._seen = transforms.recomputed

    def matrices_of(self, row: int) -> Floats:
        """Return a `(J, 4, 4)` view of one skin's current joint matrices, column-major."""
        self.refresh()
        record = self._skins.data[row]
        return self._joints.columns[1][record["joints"] : record["joints"] + record["joint_count"]]
