"""The adding of clips to a validated asset, for `Prefab.with_clips`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.asset.animation.clip_binding import ClipBinder, bare_name
from ecs_gltf.asset.humanoid.bone_map import BoneMap
from ecs_gltf.asset.humanoid.rest_pose import RestPose
from ecs_gltf.asset.humanoid.retargeting import retargeted, with_feet_down
from ecs_gltf.asset.model.facing import turned
from ecs_gltf.asset.model.scene_graph import ModelAsset, rest_matrices
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.validation.clips import check_clip


def add_clips(asset: ModelAsset, sources: Iterable[tuple[str | None, Any]], log: IssueLog) -> list[Clip]:
    """Return the asset's clips with the sources' clips added. A clip replaces the asset's of that name.

    Each of `sources` is `(name, source)`: a new name for its one clip or None, and a clip, a prefab or a list
    of these. Two added clips of one name raise `ValueError`.
    """
    clips = list(asset.clips)
    added = set[str]()
    for name, source in sources:
        found = list(_clips_in(source, asset, log))
        if name is not None and len(found) != 1:
            raise ValueError(f"{name}= names one clip, but {source!r} has {len(found)}")
        if name is not None:
            found = [replace(found[0], name=name)._copy_of(found[0])]
        for clip in found:
            if clip.name in added:
                raise ValueError(
                    f"two of the clips are named {clip.name!r}: name them, as in with_clips(Run=...)"
                )
            if clip.name != "":
                added.add(clip.name)
            names = [other.name for other in clips]
            index = names.index(clip.name) if clip.name and clip.name in names else len(clips)
            clips[index : index + 1] = [check_clip(clip, asset, f"/animations/{index}", log)]
    return clips


def _clips_in(source: Any, asset: ModelAsset, log: IssueLog) -> Iterator[Clip]:
    """Yield the clips of a source. A prefab's clips are rebound to the nodes of `asset`."""
    if isinstance(source, Clip):
        yield source
    elif isinstance(other := getattr(source, "asset", None), ModelAsset):
        if not other.clips:
            raise ValueError(f"{other.source} has no clips")
        yield from _fitted_clips(other, asset, log)
    elif isinstance(source, list | tuple):
        for item in source:
            yield from _clips_in(item, asset, log)
    else:
        raise TypeError(f"with_clips() takes clips, and prefabs from load(), not {source!r}")


def _fitted_clips(source: ModelAsset, target: ModelAsset, log: IssueLog) -> Iterator[Clip]:
    """Yield a model's clips for another: by role if it is only a VRM animation, and else by name."""
    if source.humanoid and not source.meshes:
        bone_map = BoneMap(source, target, {})
        yield from (retargeted(bone_map, clip) for clip in source.clips)
        return
    if yaw := target.turned - source.turned:  # The clips may have been made for the model as it first faced.
        source = max(source, turned(source, yaw), key=lambda way: _likeness(way, target))
    own, other = RestPose(source), RestPose(target)
    own.measure()
    other.measure()
    binder = ClipBinder(source, target, log, other.size_over(own))
    for clip in source.clips:
        yield with_feet_down(binder.bind(clip, "/animations"), own, clip, other)


def _likeness(source: ModelAsset, target: ModelAsset) -> float:
    """Return how well the nodes of the same names line up at rest, wherever the two models stand."""
    own, other = (
        dict(zip((bare_name(node.name) for node in asset.nodes), rest_matrices(asset), strict=True))
        for asset in (source, target)
    )
    pairs = np.array([(own[name][:3, 3], other[name][:3, 3]) for name in own if name in other]).reshape(
        -1, 2, 3
    )
    return float((pairs - pairs.sum(axis=0) / (len(pairs) or 1)).prod(axis=1).sum())


def prefabs_in(source: Any) -> Iterator[Any]:
    """Yield the prefabs in a clip source, which may be nested lists and tuples."""
    if isinstance(source, list | tuple):
        yield from (prefab for item in source for prefab in prefabs_in(item))
    elif hasattr(source, "_recipe"):
        yield source


def reloaded_source(source: Any, before: ModelAsset) -> Any:
    """Return a clip source that is fit to add to a new export of the asset `before`.

    Prefabs are read again. Channels refer to their targets by name, since indices may have changed.
    """
    if isinstance(source, list | tuple):
        return [reloaded_source(item, before) for item in source]
    if not isinstance(source, Clip):
        return source._recipe(None) if source._recipe else source
    channels = []
    for channel in source.channels:
        table = before.materials if channel.target.startswith("material.") else before.nodes
        name = "" if isinstance(channel.node, str) else table[channel.node].name
        channels.append(replace(channel, node=name) if name else channel)
    return replace(source, channels=channels)._copy_of(source)
