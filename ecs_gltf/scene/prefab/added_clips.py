"""Adds clips to a validated asset."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.asset.animation.clip_binding import ClipBinder
from ecs_gltf.asset.model.scene_graph import ModelAsset
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.validation.clips import check_clip


def add_clips(asset: ModelAsset, sources: Iterable[tuple[str | None, Any]], log: IssueLog) -> list[Clip]:
    """Each source is a clip, a prefab or several, and comes with the name to give it, if any."""
    clips = list(asset.clips)
    added = set[str]()
    for name, source in sources:
        found = list(_clips_in(source, asset, log))
        if name is not None and len(found) != 1:
            raise ValueError(f"{name}= names one clip, but {source!r} has {len(found)}")
        for clip in found if name is None else [replace(found[0], name=name)._copy_of(found[0])]:
            if clip.name in added:
                raise ValueError(
                    f"two of the clips are named {clip.name!r}: name them, as in with_clips(Run=...)"
                )
            added |= {clip.name} - {""}
            names = [other.name for other in clips]
            index = names.index(clip.name) if clip.name and clip.name in names else len(clips)
            clips[index : index + 1] = [check_clip(clip, asset, f"/animations/{index}", log)]
    return clips


def _clips_in(source: Any, asset: ModelAsset, log: IssueLog) -> Iterator[Clip]:
    if isinstance(source, Clip):
        yield source
    elif isinstance(other := getattr(source, "asset", None), ModelAsset):
        if not other.clips:
            raise ValueError(f"{other.source} has no clips")
        borrower = ClipBinder(other, asset, log)
        yield from (borrower.borrow(clip, "/animations") for clip in other.clips)
    elif isinstance(source, list | tuple):
        for item in source:
            yield from _clips_in(item, asset, log)
    else:
        raise TypeError(f"with_clips() takes clips, and prefabs from load(), not {source!r}")


def prefabs_in(source: Any) -> Iterator[Any]:
    if isinstance(source, list | tuple):
        yield from (prefab for item in source for prefab in prefabs_in(item))
    elif hasattr(source, "_recipe"):
        yield source


def renewed(source: Any, before: ModelAsset) -> Any:
    """A source for a model that has been exported again, and whose nodes may have other numbers now."""
    if isinstance(source, list | tuple):
        return [renewed(item, before) for item in source]
    if not isinstance(source, Clip):
        return source._recipe(None) if source._recipe else source
    channels = []
    for channel in source.channels:
        table = before.materials if channel.target.startswith("material.") else before.nodes
        name = "" if isinstance(channel.node, str) else table[channel.node].name
        channels.append(replace(channel, node=name) if name else channel)
    return replace(source, channels=channels)._copy_of(source)
