"""Fits the clips of one model to another that has the same bones, found by name."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.animation.clip import TRANSFORM_WIDTHS, Channel, Clip
from ecs_gltf.asset.model.scene_graph import ModelAsset, parents_of, rest_matrices
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.text import fold

_ALIGNED = 0.7  # the cosine between two skeletons' versions of a bone, below which its axes differ
_ADVICE = "for another skeleton, use retarget()"


def bare_name(name: str) -> str:
    """Return a bone's name without a namespace, such as `Armature|` or `mixamorig:`."""
    return re.sub(r"(?i)^(.*[:|]|mixamorig\d*[_ .]?)", "", name)


class ClipBinder:
    """An adapter of one model's clips to another model with the same bone names.

    Rotations are copied. Positions are scaled to the target's size, and bones keep the target's lengths.
    """

    def __init__(self, source: ModelAsset, target: ModelAsset, log: IssueLog, stride: float | None) -> None:
        """`stride` is how many times as long the target's legs are, if both have legs."""
        self._source = source
        self._target = target
        self._log = log
        self._parents = parents_of(source.nodes), parents_of(target.nodes)
        self._nodes = self._match()
        bones = [node for node in self._nodes if self._has_same_parent(node)]
        offsets = np.reshape(
            [(source.nodes[n].position, target.nodes[self._nodes[n]].position) for n in bones], (-1, 2, 3)
        )
        lengths = np.linalg.norm(offsets, axis=2)
        offsets = offsets[lengths.all(axis=1)]
        lengths = lengths[lengths.all(axis=1)]
        self._ratio = float(np.median(lengths[:, 1] / lengths[:, 0])) if len(lengths) else 1.0
        if stride:  # Positions are in their parents' units, which may not be the models'.
            rests = rest_matrices(source), rest_matrices(target)
            sizes = [
                [abs(np.linalg.det(rests[0][n])), abs(np.linalg.det(rests[1][self._nodes[n]]))] for n in bones
            ]
            own, other = np.median(np.cbrt([*sizes] or [[1, 1]]), axis=0)
            self._ratio = stride * float(own / other) if other else self._ratio
        cosines = (offsets[:, 0] * offsets[:, 1]).sum(axis=1) / lengths.prod(axis=1)
        if (cosines < _ALIGNED).sum() > max(len(cosines) / 4, 1):
            log.reject(
                "other-skeleton", "", f"the bones of {source.source} point along other axes: {_ADVICE}"
            )

    def _match(self) -> dict[int, int]:
        """Return each source node's target node, by name. Where names repeat, joints are paired first."""
        tables = []
        for asset in (self._source, self._target):
            names = dict[str, list[int]]()
            joints = asset._joints
            for index in sorted(range(len(asset.nodes)), key=lambda index: index not in joints):
                names.setdefault(fold(bare_name(asset.nodes[index].name)), []).append(index)
            tables.append(names)
        shared = tables[0].keys() & tables[1].keys() - {""}
        return {a: b for name in shared for a, b in zip(tables[0][name], tables[1][name], strict=False)}

    def _has_same_parent(self, node: int) -> bool:
        """Return whether a source node's parent is matched with the parent of the node's match."""
        parent = self._parents[0].get(node)
        return parent in self._nodes and self._nodes[parent] == self._parents[1].get(self._nodes[node])

    def _renamed(self) -> Iterator[int]:
        """Yield unmatched source bones between matched ones, where the target's bone is unmatched too."""
        source_parents, target_parents = self._parents
        for node, peer in self._nodes.items():
            between = []
            while node in source_parents and (node := source_parents[node]) not in self._nodes:
                between.append(node)
            if (
                between
                and node in self._nodes
                and target_parents.get(peer) not in (None, *self._nodes.values())
            ):
                yield from between

    def bind(self, clip: Clip, pointer: str) -> Clip:
        """Return a source clip bound to the target's nodes. Problems are logged at the JSON `pointer`.

        Channels for nodes that the target lacks are dropped. Raise `AssetError` if the skeletons differ.
        """
        source = self._source
        moved = {channel.node for channel in clip.channels if not channel.target.startswith("material.")}
        missing = sorted(source.nodes[node].name or str(node) for node in moved - self._nodes.keys())
        listed = f"{', '.join(map(repr, missing[:6]))}{' and more' * (len(missing) > 6)}"
        unlike = 2 * len(missing) > len(moved) and 2 * len(self._nodes) < len(self._target.nodes)
        if unlike or not moved.isdisjoint(self._renamed()):
            self._log.reject(
                "other-skeleton", pointer, f"it has no {listed}, which {source.source} moves: {_ADVICE}"
            )
        if missing:
            self._log.note("missing-bones", pointer, f"clip {clip.name!r} also moves {listed}", len(missing))
        channels = [fitted for channel in clip.channels for fitted in self._fit(channel)]
        root = [
            self._target.nodes[b].name
            for a, b in self._nodes.items()
            if source.nodes[a].name == clip.root_motion
        ]
        return replace(clip, channels=channels, root_motion=root[0] if root else bool(clip.root_motion))

    def _fit(self, channel: Channel) -> list[Channel]:
        """Return the target's channels for one source channel: none if the target lacks what it animates."""
        if channel.target.startswith("material."):
            name = self._source.materials[channel.node].name
            in_target = any(name == material.name for material in self._target.materials)
            return [replace(channel, node=name)] if in_target else []
        if channel.node not in self._nodes:
            return []
        if channel.target == "weights":
            return self._fit_weights(channel)
        node = self._nodes[channel.node]
        values = channel.values
        if channel.target in TRANSFORM_WIDTHS:
            values = self._fit_transform(channel, node)
        return [replace(channel, node=node, values=values)]

    def _fit_transform(self, channel: Channel, node: int) -> Doubles:
        source_rest = getattr(self._source.nodes[channel.node], channel.target)
        target_rest = getattr(self._target.nodes[node], channel.target)
        keys = np.array(channel.values, np.float64)
        step = channel.rows_per_key
        is_bone = node in self._target._joints
        resting = np.allclose(keys[step // 2 :: step], source_rest, 0, 1e-5 * np.abs(source_rest).max())
        if resting and not (is_bone and channel.target == "rotation"):
            keys[:] = 0
            keys[step // 2 :: step] = target_rest
            return keys
        correction = self._armature_correction(channel.node, node)
        if channel.target == "scale":
            return np.asarray(
                keys * np.divide(target_rest, source_rest, out=np.ones(3), where=np.not_equal(source_rest, 0))
            )
        if channel.target == "rotation":
            return quat.multiply(correction, keys)
        return quat.rotate(correction, keys) * self._ratio

    def _armature_correction(self, source_node: int, target_node: int) -> Doubles:
        """Return the quaternion from a top bone's parent space in the source to that in the target.

        An armature may be turned in one file, as from Z up, and have had that applied in the other.
        """
        parents = self._parents[0].get(source_node), self._parents[1].get(target_node)
        if parents[1] in self._target._joints:
            return np.array([0.0, 0, 0, 1])
        rotations = [
            (0, 0, 0, 1) if parent is None else affine.decompose(rest_matrices(asset)[parent])[1]
            for asset, parent in zip((self._source, self._target), parents, strict=True)
        ]
        return quat.multiply(quat.inverse(rotations[1]), rotations[0])

    def _fit_weights(self, channel: Channel) -> list[Channel]:
        node = self._nodes[channel.node]
        source_mesh = self._source.nodes[channel.node].mesh
        target_mesh = self._target.nodes[node].mesh
        if source_mesh is None or target_mesh is None:
            return []
        names = self._source.meshes[source_mesh].target_names
        mesh = self._target.meshes[target_mesh]
        channels = []
        for morph, values in enumerate(channel.values.T, channel.morph or 0):
            key = names[morph] if morph < len(names) and mesh.target_names else morph
            if key in mesh.target_names or key in range(mesh.target_count):
                channels.append(replace(channel, node=node, values=values, morph=key))
        return channels
