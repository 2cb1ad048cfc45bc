"""Finds colliders that do not fit the meshes that they stand for."""

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.model.scene_graph import ModelAsset
from ecs_gltf.asset.physics.components import Collider
from ecs_gltf.asset.physics.fit import NodeGeometry
from ecs_gltf.asset.physics.parts import surface_of
from ecs_gltf.asset.report import IssueLog

_WRONG_UNIT = 8  # times too large or too small
# These three are fractions of a mesh's diagonal.
_GAP = 0.02
_BONE_GAP = 0.1
_MISFIT = 0.05
_Y_UP = "Blender converts an object but not its properties: write its (x, y, z) as (x, z, -y)"


def lint_shapes(asset: ModelAsset, log: IssueLog) -> None:
    """Log the colliders that have Y and Z swapped, lie far from their mesh, or are the wrong size."""
    joints = asset._joints
    geometry = NodeGeometry(asset)
    for index, node in enumerate(asset.nodes):
        mesh = node.collider and geometry.of(index)
        if not node.collider or not mesh or not mesh.bounds or np.array_equal(*mesh.bounds):
            continue
        if any(part.shape == "plane" for part in node.collider.parts or [node.collider]):
            continue
        pointer = f"/nodes/{index}/extras"
        visual = np.array(mesh.bounds, np.float64)
        box = _box(node.collider)
        size = float(np.linalg.norm(visual[1] - visual[0]))
        gap = float(np.linalg.norm(np.maximum(np.maximum(box[0] - visual[1], visual[0] - box[1]), 0)))
        ratio = float(np.linalg.norm(box[1] - box[0])) / size
        # A bone keeps its own axes.
        if index not in joints and _swap_helps(box, visual):
            message = f"node {node.name!r}: its collider would fit its mesh with Y and Z swapped. {_Y_UP}"
            log.repaired("axes-swapped", pointer, message)
        elif node.collider.trigger:  # It may well reach far beyond what is seen.
            continue
        elif gap > (_BONE_GAP if index in joints else _GAP) * size:
            message = f"node {node.name!r}: its collider is {gap:.3g} from its mesh, of size {size:.3g}"
            log.repaired("collider-misplaced", pointer, message)
        # A bone may be the main influence on only a few vertices.
        elif ratio < 1 / _WRONG_UNIT or ratio > _WRONG_UNIT * (4 if index in joints else 1):
            message = f"node {node.name!r}: its collider is {ratio:.2g} times the size of its mesh"
            log.repaired("collider-misplaced", pointer, f"{message}. Lengths are in the node's own units")


def _swap_helps(box: Doubles, visual: Doubles) -> bool:
    """Return whether `box` fits `visual` better with Y and Z swapped in its size, its centre or both."""
    swapped = box[:, [0, 2, 1]]
    before = abs(box - visual)[:, 1:].max()
    halves = [(corners[1] - corners[0]) / 2 for corners in (box, swapped)]
    centers = box.mean(axis=0), swapped.mean(axis=0) * (1, 1, -1)
    after = min(
        abs([center - half, center + half] - visual)[:, 1:].max() for center in centers for half in halves
    )
    tolerance = _MISFIT * np.linalg.norm((visual[1] - visual[0])[1:])
    return bool(before > tolerance and after < min(2 * tolerance, before / 2))


def _box(collider: Collider) -> Doubles:
    """Return the `(2, 3)` least and greatest corners of a fitted collider, in its node's space."""
    if collider.parts:
        corners = np.concatenate([*map(_box, collider.parts)])
        return np.array([corners.min(axis=0), corners.max(axis=0)])
    turn = quat.to_matrix(quat.between((0, 1, 0), collider.axis))
    if surface := surface_of(collider):
        low = surface[0].min(axis=0)
        high = surface[0].max(axis=0)
        middle = turn @ (low + high) / 2
        half = abs(turn) @ (high - low) / 2
    else:
        middle = np.zeros(3)
        radius = max(collider.radius or 0, collider.top_radius or 0)
        is_flat = collider.shape in ("cylinder", "cone")
        rounding = radius * np.sqrt(np.maximum(1 - turn[:, 1] ** 2 * is_flat, 0))
        half = abs(turn) @ (collider.size or (0, collider.height or 0, 0)) / 2 + rounding
    box: Doubles = np.array([middle - half, middle + half]) + (collider.center or 0)
    return box
