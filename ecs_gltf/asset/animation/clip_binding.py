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
    """Without a namespace, such as `Armature|` or `mixamorig:`."""
    return re.sub(r"(?i)^(.*[:|]|mixamorig\d*[_ .]?)", "", name)


class ClipBinder:
    """Rotations are copied. Positions are scaled to the target's size, and bones keep its lengths."""

    def __init__(self, source: ModelAsset, target: ModelAsset, log: IssueLog) -> None:
        self._source = source
        self._target = target
        self._log = log
        self._parents = parents_of(source.nodes), parents_of(target.nodes)
        self._nodes = self._match()
        bones = [node for node in self._nodes if self._hangs_alike(node)]
        offsets = np.reshape(
            [(source.nodes[n].position, target.nodes[self._nodes[n]].position) for n in bones], (-1, 2, 3)
        )
        lengths = np.linalg.norm(offsets, axis=2)
        offsets = offsets[lengths.all(axis=1)]
        lengths = lengths[lengths.all(axis=1)]
        self._ratio = float(np.median(lengths[:, 1] / lengths[:, 0])) if len(lengths) else 1.0
        cosines = (offsets[:, 0] * offsets[:, 1]).sum(axis=1) / lengths.prod(axis=1)
        if (cosines < _ALIGNED).sum() > max(len(cosines) / 4, 1):
            log.reject(
                "other-skeleton", "", f"the bones of {source.source} point along other axes: {_ADVICE}"
            )

    def _match(self) -> dict[int, int]:
        """Where names repeat, a bone goes with a bone and a mesh with a mesh."""
        tables = []
        for asset in (self._source, self._target):
            names = dict[str, list[int]]()
            joints = asset._joints
            for index in sorted(range(len(asset.nodes)), key=lambda index: index not in joints):
                names.setdefault(fold(bare_name(asset.nodes[index].name)), []).append(index)
            tables.append(names)
        shared = tables[0].keys() & tables[1].keys() - {""}
        return {a: b for name in shared for a, b in zip(tables[0][name], tables[1][name], strict=False)}

    def _hangs_alike(self, node: int) -> bool:
        parent = self._parents[0].get(node)
        return parent in self._nodes and self._nodes[parent] == self._parents[1].get(self._nodes[node])

    def _renamed(self) -> Iterator[int]:
        """The source's bones between two matched ones, where the target has one of another name."""
        theirs, ours = self._parents
        for node, peer in self._nodes.items():
            between = []
            while node in theirs and (node := theirs[node]) not in self._nodes:
                between.append(node)
            if between and node in self._nodes and ours.get(peer) not in (None, *self._nodes.values()):
                yield from between

    def borrow(self, clip: Clip, pointer: str) -> Clip:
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
        if channel.target.startswith("material."):
            name = self._source.materials[channel.node].name
            return (
                [replace(channel, node=name)]
                if any(name == own.name for own in self._target.materials)
                else []
            )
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
        theirs, ours = (
            getattr(one, channel.target)
            for one in (self._source.nodes[channel.node], self._target.nodes[node])
        )
        keys = np.array(channel.values, np.float64)
        step = channel.rows_per_key
        is_bone = node in self._target._joints
        resting = np.allclose(keys[step // 2 :: step], theirs, 0, 1e-5 * np.abs(theirs).max())
        if resting and not (is_bone and channel.target == "rotation"):
            keys[:] = 0
            keys[step // 2 :: step] = ours
            return keys
        turn = self._top_turn(channel.node, node)
        if channel.target == "scale":
            return np.asarray(keys * np.divide(ours, theirs, out=np.ones(3), where=np.not_equal(theirs, 0)))
        if channel.target == "rotation":
            return quat.multiply(turn, keys)
        return quat.rotate(turn, keys) * self._ratio

    def _top_turn(self, theirs: int, ours: int) -> Doubles:
        """An armature may be turned in one file, as from Z up, and have had that applied in the other."""
        parents = self._parents[0].get(theirs), self._parents[1].get(ours)
        if parents[1] in self._target._joints:
            return np.array([0.0, 0, 0, 1])
        turns = [
            (0, 0, 0, 1) if parent is None else affine.decompose(rest_matrices(asset)[parent])[1]
            for asset, parent in zip((self._source, self._target), parents, strict=True)
        ]
        return quat.multiply(quat.inverse(turns[1]), turns[0])

    def _fit_weights(self, channel: Channel) -> list[Channel]:
        node = self._nodes[channel.node]
        theirs = self._source.nodes[channel.node].mesh
        ours = self._target.nodes[node].mesh
        if theirs is None or ours is None:
            return []
        names = self._source.meshes[theirs].target_names
        mesh = self._target.meshes[ours]
        channels = []
        for morph, values in enumerate(channel.values.T, channel.morph or 0):
            key = names[morph] if morph < len(names) and mesh.target_names else morph
            if key in mesh.target_names or key in range(mesh.target_count):
                channels.append(replace(channel, node=node, values=values, morph=key))
        return channels
