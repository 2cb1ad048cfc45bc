"""Culling, sorting and batching of meshes into instanced draws, with no Python work per instance."""

from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Floats, Ints
from ecs_gltf.kernels.render import draws as kernels
from ecs_gltf.kernels.render.culling import FIRST_LAMP_VIEW, Culled, Views, cull
from ecs_gltf.kernels.render.draws import COUNT, ITEM_MESH, Targets
from ecs_gltf.kernels.render.palette import Palette, fill_palette
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.render.lamp_shadows import FACE_TEXEL, LampViews
from ecs_gltf.scene.mesh.visible import VisibleMeshes
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.view.environment import MAX_SHADOWED_LAMPS
from ecs_gltf.view.viewpoint import Viewpoint, frustum_planes

TARGETS = 2 * (FIRST_LAMP_VIEW + 6 * MAX_SHADOWED_LAMPS)
_GRID = 64  # cells along each side of the screen, for telling which transparent meshes overlap


class DrawList(NamedTuple):
    """A frame's draws and the data they read. The arrays are valid until the collector is next used."""

    draws: Ints  # (N, 6): target, part, material, flags, first instance, count; transparent ones in order
    instances: Floats  # (N, 2, 4), as `make_draws` gives them
    matrices: Floats  # (N, 3, 4) row-major matrix palette
    binds: Ints  # (N,) the inverse bind matrix that each matrix is still to be multiplied by, or NONE
    morphs: Floats  # (N, 4), as in `Palette`


def _grown(array: Array, count: int) -> Array:
    """Return an array if it has so many rows, or else a longer copy."""
    if len(array) >= count:
        return array
    return np.concatenate([array, np.zeros((2 * count - len(array), *array.shape[1:]), array.dtype)])


class DrawCollector:
    """The builder of draw lists, which reuses its buffers from frame to frame.

    With `on_gpu`, the palette holds joints' world matrices, for a compute shader to multiply by the
    inverse bind matrices.
    """

    def __init__(self, storage: Storage, *, on_gpu: bool) -> None:
        self._storage = storage
        self._on_gpu = on_gpu
        self.visible_meshes = VisibleMeshes(storage)
        self._grid = np.zeros((_GRID, _GRID, 2), np.int64)
        self._culled = Culled(*(np.zeros(0, kind) for kind in ("2i4", "f4", "2i8", "i8")))
        self._palette = Palette(*(np.zeros(0, kind) for kind in ("(3,4)f4", "i4", "i4", "4i4", "4f4")))
        self._items = np.zeros((0, ITEM_MESH + 1), np.int32)
        self._pair_count = 0
        self._part_count = 0

    def cull(self, viewpoint: Viewpoint, to_clip: Doubles, lamps: LampViews, frame: int) -> Array:
        """Find what is in each view, and return each target's signature. Call `visible_meshes.take` first.

        `to_clip` has the `(views, 4, 4)` world-to-clip matrices of the camera, and then of the cascades.
        """
        storage = self._storage
        table = storage.meshes
        count = table.records.end
        nodes = storage.transforms.nodes
        eye = np.array([*viewpoint.position, viewpoint.perspective], np.float32)
        planes = frustum_planes(to_clip).astype(np.float32)
        views = Views(planes, *lamps, eye, 4 * viewpoint.half[0] * viewpoint.half[1], frame)
        scene = (
            table.columns,
            count,
            nodes.world,
            nodes.links,
            table.parts.columns,
            storage.appearances.columns,
        )
        for _ in range(2):  # The first time tells how much room is needed.
            sizes = self._pair_count, count, count, TARGETS
            self._culled = out = Culled(*map(_grown, self._culled, sizes))
            self._pair_count, self._part_count = cull(*scene, self.visible_meshes.visibility, views, out)
            if self._pair_count <= len(out.pairs):
                break
        return self._culled.signatures[:TARGETS]

    def collect(
        self,
        viewpoint: Viewpoint,
        wanted: Array,
        texel_sizes: list[float],
        lamps: LampViews,
        heat_map_row: int,
    ) -> DrawList:
        """Return the draws for the `wanted` targets, of what `cull` has found.

        `texel_sizes` are the cascades'. `heat_map_row` is the transform row of a joint to show.
        """
        texels = np.zeros((TARGETS, 4), np.float32)
        texels[2 : 2 + 2 * len(texel_sizes) : 2, 3] = np.negative(texel_sizes)
        of_lamps = texels[2 * FIRST_LAMP_VIEW :].reshape(-1, 12, 4)[: len(lamps.spheres)]
        of_lamps[:] = lamps.spheres[:, None]
        of_lamps[..., 3] = FACE_TEXEL
        back = viewpoint.axes[:, 2]
        targets = Targets(
            wanted, texels, np.array([*(-back).tolist(), viewpoint.position @ back], np.float32)
        )
        pairs = self._culled.pairs[: self._pair_count]
        ranks, drawn = self._list_items(pairs, self._part_count, self._culled.coverage, targets)
        order = np.sort(ranks) & 0xFFFFFFFF
        columns = np.ascontiguousarray(viewpoint.to_clip.T, np.float32)
        kernels.make_keys(
            self._items, order, self._storage.meshes.records.columns[1], columns, self._grid, ranks
        )
        return self._make_draws(order[ranks.argsort(kind="stable")], drawn, heat_map_row)

    def collect_one(self, row: int, primitive: int) -> DrawList:
        """Return the draw for one primitive of the mesh in mesh-table row `row`, visible or not."""
        records = self._storage.meshes.records
        targets = Targets(np.ones(1, bool), np.zeros((1, 4), np.float32), np.zeros(4, np.float32))
        whole = np.full(records.end, 1e38, np.float32)
        pairs = np.array([(row, 0)], np.int32)
        _, drawn = self._list_items(pairs, records.data["part_count"][row], whole, targets)
        return self._make_draws(np.array([primitive], np.int64), drawn, NONE)

    def _list_items(self, pairs: Ints, most: int, coverage: Floats, targets: Targets) -> tuple[Array, Array]:
        """Fill the items, and return their ranks and whether each mesh has any."""
        storage = self._storage
        table = storage.meshes
        nodes = storage.transforms.nodes
        self._items = _grown(self._items, most)
        ranks = np.empty(most, np.int64)
        drawn = np.empty(table.records.end, bool)
        geometry = table.columns, table.skin_table.columns, nodes.world, nodes.links
        looks = table.parts.columns, storage.appearances.columns, self.visible_meshes.visibility
        count = kernels.list_items(*geometry, *looks, pairs, coverage, targets, self._items, ranks, drawn)
        return ranks[:count], drawn

    def _make_draws(self, order: Array, drawn: Array, heat_map_row: int) -> DrawList:
        """Fill the palette, and merge the items, taken in `order`, into instanced draws."""
        table = self._storage.meshes
        skins = table.skin_table.columns
        records = table.records.data[: len(drawn)]
        matrices = len(records) + len(skins.joint_rows)
        sizes = matrices, matrices, len(skins.skins), len(records), 5 * table.weights.end + 1
        self._palette = palette = Palette(*map(_grown, self._palette, sizes))
        world = self._storage.transforms.nodes.world
        matrices, morphs = fill_palette(
            records, skins, world, self._on_gpu, heat_map_row, table.weights.data, drawn, palette
        )
        instances = np.empty((len(order), 2, 4), np.float32)
        draws = np.empty((len(order), COUNT + 1), np.int32)
        tints = self.visible_meshes.visibility.tints
        count = kernels.make_draws(self._items, order, palette.slots, tints, instances, draws)
        return DrawList(
            draws[:count],
            instances,
            palette.matrices[:matrices],
            palette.binds[:matrices],
            palette.morphs[:morphs],
        )
