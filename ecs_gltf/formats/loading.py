"""`load`: from a file to a prefab."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ecs_gltf.asset.report import AssetError, Issue
from ecs_gltf.background import Loading, in_background
from ecs_gltf.collector import paused_gc, relaxed_gc
from ecs_gltf.formats.extensions import BUILT_IN
from ecs_gltf.formats.extras.built_in import BuiltInExtras
from ecs_gltf.formats.extras.components import TypedExtras
from ecs_gltf.formats.extras.joining import ConstraintExtras
from ecs_gltf.formats.extras.nesting import NestedPrefabs
from ecs_gltf.formats.gltf.container import document_of
from ecs_gltf.formats.gltf.handler import Handler
from ecs_gltf.formats.gltf.hooks import Hooks, factory_of
from ecs_gltf.formats.gltf.model import read_model
from ecs_gltf.formats.job import LoadState
from ecs_gltf.formats.limits import Budget, Limits
from ecs_gltf.formats.readable.reading import is_readable_mesh, read_readable_mesh
from ecs_gltf.formats.source import Opened, Source, open_source
from ecs_gltf.scene.prefab.prefab import Prefab, Recipe

_DEFAULT_LIMITS = Limits()


def load(
    source: Source,
    *,
    components: Mapping[str, type] | None = None,
    handlers: Iterable[Handler | Callable[[], Handler]] = (),
    strict: bool = False,
    root: str | os.PathLike[str] | None = None,
    limits: Limits = _DEFAULT_LIMITS,
) -> Prefab:
    """Load glTF, GLB or a readable mesh from a path, from bytes or from a `pygltflib.GLTF2`.

    `components` gives the dataclass for each key of the extras, or each extension, that is to become
    one. No file outside the folder `root` is read. Whatever is wrong with the model raises `AssetError`
    or is listed in the prefab's `report`; with `strict`, anything dropped or repaired raises too.
    """
    return _recipe(source, components, handlers, strict, root, limits)(None)


def load_async(
    source: Source,
    *,
    components: Mapping[str, type] | None = None,
    handlers: Iterable[Handler | Callable[[], Handler]] = (),
    strict: bool = False,
    root: str | os.PathLike[str] | None = None,
    limits: Limits = _DEFAULT_LIMITS,
) -> Loading[Prefab]:
    """Start `load` on a background thread, and return a handle to the result."""
    return in_background(_recipe(source, components, handlers, strict, root, limits))


def _recipe(
    source: Source, components: Any, handlers: Any, strict: bool, root: Any, limits: Limits
) -> Recipe:
    """Return a function that does the load. Check options and fix paths now, as the cwd may change."""
    if not isinstance(limits, Limits):
        raise TypeError(f"limits= takes a Limits, such as Limits(nodes=1000), not {limits!r}")
    if not isinstance(handlers, Iterable):
        raise TypeError(f"handlers= takes a list, not {handlers!r}")
    factories = [*map(factory_of, handlers)]
    if components:
        factories.insert(0, partial(TypedExtras, TypedExtras.readers_for(components)))
    path = Path(source).absolute() if isinstance(source, str | os.PathLike) else None
    folder = None if root is None else Path(root).absolute()

    def recipe(on_progress: Callable[[float], None] | None) -> Prefab:
        job = LoadState(Budget(limits), folder, factories, on_progress)
        try:
            with relaxed_gc() if on_progress else paused_gc():
                prefab = _read(open_source(source, job, path), job, strict)
        except AssetError as error:
            error._stamps = job.stamps
            raise
        prefab._recipe = recipe if path else None
        prefab._stamps = job.stamps if path else {}
        return prefab

    return recipe


def _read(opened: Opened, job: LoadState, strict: bool) -> Prefab:
    log = opened.log
    depth = job.budget.limits.depth
    job.open_files.append(os.path.realpath(opened.path) if opened.path else "")
    try:
        if is_readable_mesh(opened):
            return Prefab._from_reader(read_readable_mesh(opened, job), log, strict, depth)
        user_handlers = [factory() for factory in job.handlers]
        replaced = {
            name
            for handler in user_handlers
            if not isinstance(handler, TypedExtras)
            for name in handler.extensions
        }
        built_in = [kind() for kind in BUILT_IN if replaced.isdisjoint(kind.extensions)]
        nesting = NestedPrefabs(job, lambda path: _read(open_source(path, job, path), job, False))
        taken = (key for handler in user_handlers for key in handler.extensions)
        handlers = [ConstraintExtras(), *built_in, BuiltInExtras(taken), nesting, *user_handlers]
        hooks = Hooks(handlers, document_of(opened, job))
        prefab = Prefab._from_reader(read_model(hooks), log, strict, depth)
        prefab._on_spawn = hooks.for_spawning()
        return prefab
    except (MemoryError, RecursionError) as error:
        message = f"there is not the {'memory' if isinstance(error, MemoryError) else 'stack'} to read it"
        raise AssetError(log.source, [Issue("error", "too-large", "", message)]) from None
    finally:
        job.open_files.pop()
