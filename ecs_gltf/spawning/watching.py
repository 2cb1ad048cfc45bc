"""The file watcher for hot reloading, which reads changed prefabs again in the background."""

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

_POLL_INTERVAL = 0.2  # seconds of real time. Files must also have stood still for that long.
Listener = Callable[[AssetError | None], None]


@dataclass
class _Watch:
    """The polling state of one watched prefab."""

    listener: Listener | None
    tried: dict[Path, Stamp]  # the files as they were last read, with success or not
    seen: dict[Path, Stamp]  # the files as they were at the last poll
    loading: Loading[Prefab] | None = None


class Watcher:
    """The hot reloader of one world's prefabs and their instances."""

    def __init__(self, spawner: Spawner) -> None:
        self._spawner = spawner
        self._watches = WeakKeyDictionary[Prefab, _Watch]()
        self._polled_at = 0.0

    def watch(self, prefab: Prefab, listener: Listener | None) -> None:
        """Reload a prefab whenever its files change, and then call `listener` with the error or None."""
        _recipe_of(prefab)  # It raises if the prefab cannot be reloaded.
        self._watches[prefab] = _Watch(listener, dict(prefab._stamps), {})

    def reload(self, prefab: Prefab) -> None:
        """Read a prefab's files again on this thread, and update the prefab and its instances."""
        self._apply(prefab, _read_again(prefab, None))

    def _apply(self, prefab: Prefab, fresh: Prefab) -> None:
        """Replace a prefab's contents with those of `fresh`, and update its instances."""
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
        """Apply finished background reloads, and start others for files that have changed and settled."""
        if not self._watches:
            return
        due = time.monotonic() - self._polled_at >= _POLL_INTERVAL
        if due:
            self._polled_at = time.monotonic()
        for prefab, watch in list(self._watches.items()):
            if watch.loading and watch.loading.done():
                self._finish(prefab, watch, watch.loading)
            elif due and not watch.loading:
                before = watch.seen
                watch.seen = _current_stamps(watch)
                if watch.seen == before and watch.seen != watch.tried:
                    watch.loading = in_background(partial(_read_again, prefab))

    def _finish(self, prefab: Prefab, watch: _Watch, loading: Loading[Prefab]) -> None:
        """Apply a finished background reload and report the outcome, unless the files changed meanwhile."""
        watch.loading = None
        fault = None
        if _current_stamps(watch) != watch.seen:  # It was still being written.
            return
        try:
            self._apply(prefab, loading.result())
        except AssetError as error:
            # A file that it names may be all that is missing, so those are watched too.
            watch.tried = error._stamps | watch.seen
            fault = error
        if watch.listener:
            watch.listener(fault)
        elif fault:
            warnings.warn(f"the old version is kept. {fault}", RuntimeWarning, stacklevel=1)


def _read_again(prefab: Prefab, on_progress: Callable[[float], None] | None) -> Prefab:
    """Return a prefab freshly read from its files.

    Raise `AssetError` if a file has gone, an image has broken or more nested prefabs are missing. A first
    load tolerates these faults, but a reload has a good version to keep.
    """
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
    issues = _missing_prefabs(fresh)
    if len(issues) <= len(_missing_prefabs(prefab)):
        issues = [Issue("error", "unreadable", "", fault) for fault in faults]
    if issues:
        refusal = AssetError(fresh.asset.source, issues)
        refusal._stamps = fresh._stamps
        raise refusal
    return fresh


def _missing_prefabs(prefab: Prefab) -> list[Issue]:
    return [issue for issue in prefab.report.issues if issue.code == "missing-prefab"]


def _images(prefab: Prefab) -> Iterator[TextureSource]:
    """Yield the images of a prefab and of its nested prefabs, visiting each prefab once."""
    seen = {prefab}
    waiting = [prefab]
    while waiting:
        asset = waiting.pop().asset
        yield from asset.texture_sources
        nested = {node.prefab for node in asset.nodes if node.prefab} - seen
        seen |= nested
        waiting += nested


def _current_stamps(watch: _Watch) -> dict[Path, Stamp]:
    return {path: stamp_of(path) for path in watch.tried}


def _recipe_of(prefab: Prefab) -> Recipe:
    """Return the function that reads a prefab again, or raise if the prefab has no files."""
    if not isinstance(prefab, Prefab):
        raise TypeError(f"expected a Prefab, from load(path), not a {type(prefab).__name__}")
    if prefab._recipe is None:
        raise ValueError(
            f"{prefab!r} was not loaded from a path in this process, so it has no file to read again"
        )
    return prefab._recipe
