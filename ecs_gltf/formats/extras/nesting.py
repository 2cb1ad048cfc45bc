"""Nested prefabs, from nodes whose extras name another file: `"prefab": "props/lamp.glb"`."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ecs_gltf.asset.model.scene_graph import Node
from ecs_gltf.asset.report import AssetError
from ecs_gltf.asset.text import fold
from ecs_gltf.formats.extras import values
from ecs_gltf.formats.gltf.handler import Context, Element, Handler
from ecs_gltf.formats.job import LoadState
from ecs_gltf.formats.uris import MODELS
from ecs_gltf.scene.prefab.prefab import Prefab

_MAX_DEPTH = 16
_FATAL_CODES = ("prefab-cycle", "too-large")


class NestedPrefabs(Handler):
    """The handler that loads the file that a node names, with `read`, as that node's prefab."""

    def __init__(self, job: LoadState, read: Callable[[Path], Prefab]) -> None:
        self._job = job
        self._read = read

    def on_node(self, node: Node, source: Element, data: Element | None, context: Context) -> Node | None:
        if not (uri := _uri_in(source.extras)):
            return None
        try:
            path = self._job.find(uri, context._document.folder, MODELS)
            if not isinstance(path, Path):
                raise ValueError("it is not a file")
            return replace(node, prefab=self._prefab(path, uri, context))
        except (ValueError, AssetError) as error:
            if isinstance(error, AssetError) and error.issues[0].code in _FATAL_CODES:
                raise
            message = f"node {node.name!r} goes without its prefab: {error}"
            context.report(message, "error", code="missing-prefab")
            return None

    def _prefab(self, path: Path, uri: str, context: Context) -> Prefab:
        """Load a nested file once per job, refusing cycles and too deep a nesting."""
        job = self._job
        real = os.path.realpath(path)
        if real in job.open_files:
            names = [Path(file).name for file in (*job.open_files[job.open_files.index(real) :], real)]
            context.fail(f"prefabs may not hold themselves: {' holds '.join(names)}", code="prefab-cycle")
        if len(job.open_files) > _MAX_DEPTH:
            context.fail(f"prefabs nest more than {_MAX_DEPTH} deep", code="too-large")
        if real not in job.nested:
            try:
                job.nested[real] = self._read(path)
            except AssetError as error:
                job.nested[real] = error
            else:
                for issue in job.nested[real].report.issues:
                    context.report(f"in {uri}: {issue}", issue.severity, code=issue.code)
        if isinstance(prefab := job.nested[real], AssetError):
            raise prefab
        context.reserve(nodes=prefab.asset._entity_count)
        assert isinstance(prefab, Prefab)
        return prefab


def _uri_in(extras: object) -> str | None:
    """Return the URI under `prefab`. A value that does not name a model file is left to the game."""
    for key, value in values.properties(extras).items():
        if isinstance(value, str) and value.strip().lower().endswith(MODELS) and fold(key) == "prefab":
            return value.strip().removeprefix("//")  # as Blender writes a relative path
    return None
