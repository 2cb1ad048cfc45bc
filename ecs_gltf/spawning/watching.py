"""Notices that a prefab's files have changed, and reads them again in the background."""

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

from ecs_gltf.asset.model.images import decode
from ecs_gltf.asset.model.material import TextureSource
from ecs_gltf.asset.report import AssetError, Issue
from ecs_gltf.background import Loading, in_background
from ecs_gltf.files import Stamp, stamp_of
from ecs_gltf.scene.prefab.prefab import Prefab, Recipe
from ecs_gltf.spawning.reloading import update_instance
from ecs_gltf.spawning.spawner import Spawner

_LOOK_EVERY = 0.2  # seconds of real time. Files must also have stood still for that long.
Listener = Callable[[AssetError | None], None]


@dataclass
class _Watch:
    listener: Listener | None
    tried: dict[Path, Stamp]  # the files as they were last read, with success or not
    seen: dict[Path, Stamp]
    loading: Loading[Prefab] | None = None


class Watcher:
    def __init__(self, spawner: Spawner) -> None:
        self._spawner = spawner
        self._watches = WeakKeyDictionary[Prefab, _Watch]()
        self._looked_at = 0.0

    def watch(self, prefab: Prefab, listener: Listener | None) -> None:
        _recipe_of(prefab)
        self._watches[prefab] = _Watch(listener, dict(prefab._stamps), {})

    def reload(self, prefab: Prefab) -> None:
        self._take(prefab, _read_again(prefab, None))

    def _take(self, prefab: Prefab, fresh: Prefab) -> None:
        prefab._become(fresh)
        if watch := self._watches.get(prefab):
            watch.tried = dict(fresh._stamps)
            watch.loading = None
        self._spawner.storage.sync()
        for feature in self._spawner.hooks:
            feature.restore()
        stopped = []
        for root in self._spawner.instances.roots_of(prefab):
            if root not in self._spawner.storage.transforms.despawned:
                stopped += update_instance(self._spawner, root, prefab)
        for cause in dict.fromkeys(stopped):
            warnings.warn(f"a reload has stopped what was playing: {cause}", RuntimeWarning, stacklevel=1)

    def poll(self) -> None:
        if not self._watches:
            return
        if looking := time.monotonic() - self._looked_at >= _LOOK_EVERY:
            self._looked_at = time.monotonic()
        for prefab, watch in list(self._watches.items()):
            if watch.loading and watch.loading.done():
                self._finish(prefab, watch, watch.loading)
            elif looking and not watch.loading:
                watch.seen, before = _stamps(watch), watch.seen
                if watch.seen == before != watch.tried:
                    watch.loading = in_background(partial(_read_again, prefab))

    def _finish(self, prefab: Prefab, watch: _Watch, loading: Loading[Prefab]) -> None:
        watch.loading = None
        fault = None
        if _stamps(watch) != watch.seen:  # It was still being written.
            return
        try:
            self._take(prefab, loading.result())
        except AssetError as error:
            # A file that it names may be all that is missing, so those are watched too.
            watch.tried = error._stamps | watch.seen
            fault = error
        if watch.listener:
            watch.listener(fault)
        elif fault:
            warnings.warn(f"the old version is kept. {fault}", RuntimeWarning, stacklevel=1)


def _read_again(prefab: Prefab, on_progress: Callable[[float], None] | None) -> Prefab:
    """A first load goes without a broken image or nested file. Here there is an old one to keep."""
    fresh = _recipe_of(prefab)(on_progress)
    before = prefab._stamps
    changed = {path for path, stamp in fresh._stamps.items() if stamp != before.get(path)}
    faults = [f"{path} is gone" for path in changed if before.get(path) and not fresh._stamps[path]]
    for image in _images(fresh):
        try:
            if image.path in changed and before.get(image.path):
                decode(image)
        except ValueError as error:
            faults.append(f"{image.path}: {error}")
    lacked, lacks = (
        [one for one in each.report.issues if one.code == "missing-prefab"] for each in (prefab, fresh)
    )
    issues = lacks * (len(lacks) > len(lacked)) or [
        Issue("error", "unreadable", "", fault) for fault in faults
    ]
    if issues:
        refusal = AssetError(fresh.asset.source, issues)
        refusal._stamps = fresh._stamps
        raise refusal
    return fresh


def _images(prefab: Prefab) -> Iterator[TextureSource]:
    """Of it and of each prefab in it, however many files hold that one."""
    seen = {prefab}
    waiting = [prefab]
    while waiting:
        asset = waiting.pop().asset
        yield from asset.texture_sources
        nested = {node.prefab for node in asset.nodes if node.prefab} - seen
        seen |= nested
        waiting += nested


def _stamps(watch: _Watch) -> dict[Path, Stamp]:
    return {path: stamp_of(path) for path in watch.tried}


def _recipe_of(prefab: Prefab) -> Recipe:
    if not isinstance(prefab, Prefab):
        raise TypeError(f"expected a Prefab, from load(path), not a {type(prefab).__name__}")
    if prefab._recipe is None:
        raise ValueError(
            f"{prefab!r} was not loaded from a path in this process, so it has no file to read again"
        )
    return prefab._recipe
