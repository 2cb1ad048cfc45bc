"""Statistics of uploads and frames, and the log of upload failures."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

from ecs_gltf.asset.model.material import TextureSource
from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.model.scene_graph import ModelAsset
from ecs_gltf.asset.report import ImportReport, IssueLog


@dataclass(frozen=True)
class RenderModel:
    """The counts of an asset's parts that are on the GPU. `report.counts` has the failures, by code."""

    primitives: int
    materials: int
    textures: int
    report: ImportReport


class FrameStats(NamedTuple):
    """The counts for one frame.

    `draws` counts mesh draw calls, including those for shadows. `instances` and `triangles` count what
    the camera did not cull.
    """

    draws: int = 0
    instances: int = 0
    triangles: int = 0


class UploadLog:
    """A log of upload failures, each with its JSON pointer in the asset or mesh being uploaded."""

    def __init__(self, owner: ModelAsset | MeshData | None) -> None:
        self._owner = owner
        if isinstance(owner, MeshData):
            name = f"mesh {owner.name!r}"
        else:
            name = owner.source if owner else "a Shader"
        self._log = IssueLog(name)

    def add(self, part: object, code: str, message: str) -> None:
        """Log a problem with `part`, which is a primitive or a `TextureSource`."""
        if isinstance(part, TextureSource) and (part.path or part.name):
            message = f"{part.path or part.name}: {message}"
        record = self._log.repaired if code == "oversized-image" else self._log.dropped
        record(code, self._locate(part), message)

    def _locate(self, part: object) -> str:
        """Return the JSON pointer of a primitive or image, or "" if the owner does not contain it."""
        meshes: dict[str, MeshData] = {"": self._owner} if isinstance(self._owner, MeshData) else {}
        pointers: dict[object, str] = {}
        if isinstance(self._owner, ModelAsset):
            meshes = {f"/meshes/{index}": mesh for index, mesh in enumerate(self._owner.meshes)}
            pointers = {image: f"/images/{index}" for index, image in enumerate(self._owner.texture_sources)}
        for pointer, mesh in meshes.items():
            pointers |= {item: f"{pointer}/primitives/{index}" for index, item in enumerate(mesh.primitives)}
        return pointers.get(part, "")

    @property
    def report(self) -> ImportReport:
        return self._log.finish(strict=False)

    def warn(self) -> None:
        """Issue a `RuntimeWarning` for each logged problem."""
        for issue in self._log.issues:
            warnings.warn(f"{self._log.source}: {issue}", RuntimeWarning, stacklevel=1)
