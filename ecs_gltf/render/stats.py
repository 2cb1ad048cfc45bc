"""What an upload and a frame have to say for themselves."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

from ecs_gltf.asset.model.material import TextureSource
from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.model.scene_graph import ModelAsset
from ecs_gltf.asset.report import ImportReport, IssueLog


@dataclass(frozen=True)
class RenderModel:
    """How much of an asset is on the GPU. `report.counts` has what failed, by code."""

    primitives: int
    materials: int
    textures: int
    report: ImportReport


class FrameStats(NamedTuple):
    """`draws` is the calls for meshes, shadows included. The others count what the camera did not cull."""

    draws: int = 0
    instances: int = 0
    triangles: int = 0


class Faults:
    """Locates what could not be uploaded, in the asset or mesh that it is part of."""

    def __init__(self, owner: ModelAsset | MeshData | None) -> None:
        self._owner = owner
        name = (
            f"mesh {owner.name!r}" if isinstance(owner, MeshData) else owner.source if owner else "a Shader"
        )
        self._log = IssueLog(name)

    def add(self, part: object, code: str, message: str) -> None:
        if isinstance(part, TextureSource) and (part.path or part.name):
            message = f"{part.path or part.name}: {message}"
        (self._log.repaired if code == "oversized-image" else self._log.dropped)(
            code, self._locate(part), message
        )

    def _locate(self, part: object) -> str:
        meshes: dict[str, MeshData] = {"": self._owner} if isinstance(self._owner, MeshData) else {}
        places: dict[object, str] = {}
        if isinstance(self._owner, ModelAsset):
            meshes = {f"/meshes/{index}": mesh for index, mesh in enumerate(self._owner.meshes)}
            places = {image: f"/images/{index}" for index, image in enumerate(self._owner.texture_sources)}
        for pointer, mesh in meshes.items():
            places |= {item: f"{pointer}/primitives/{index}" for index, item in enumerate(mesh.primitives)}
        return places.get(part, "")

    @property
    def report(self) -> ImportReport:
        return self._log.finish(strict=False)

    def warn(self) -> None:
        for issue in self._log.issues:
            warnings.warn(f"{self._log.source}: {issue}", RuntimeWarning, stacklevel=1)
