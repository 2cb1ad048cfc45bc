"""`retarget`, which bakes one prefab's clips for another."""

import logging
from collections.abc import Iterable, Mapping

from ecs_gltf.asset.animation.clip import Clip, ClipKey, find_clip
from ecs_gltf.asset.humanoid.bone_map import BoneMap
from ecs_gltf.asset.humanoid.mapping import humanoid_of
from ecs_gltf.asset.humanoid.retargeting import retargeted
from ecs_gltf.scene.prefab.prefab import Prefab


def retarget(
    source: Prefab,
    target: Prefab,
    clips: ClipKey | Iterable[ClipKey] | None = None,
    *,
    bones: Mapping[str, str | None] | None = None,
) -> list[Clip]:
    """Return some or all of `source`'s clips, retargeted to `target`. Give them to `target.with_clips`.

    Bones are paired by each prefab's `humanoid`, and each doubt about that is logged. `bones` adds to
    it or corrects it: it maps a source bone's name to a target bone's, or to None for no bone.
    """
    if not isinstance(source, Prefab) or not isinstance(target, Prefab):
        raise TypeError("retarget() takes the prefab that has the clips, and then the one to play them")
    known = source.asset.clips
    clips = known if clips is None else clips
    keys = clips if isinstance(clips, Iterable) and not isinstance(clips, str) else [clips]
    chosen = [known[find_clip(known, key, source.asset.source)] for key in keys]
    bone_map = BoneMap(source.asset, target.asset, bones or {})
    for asset in () if bones else (source.asset, target.asset):
        for doubt in humanoid_of(asset).doubts:
            logging.getLogger("ecs_gltf").warning("%s: %s", asset.source, doubt)
    return [retargeted(bone_map, clip) for clip in chosen]
