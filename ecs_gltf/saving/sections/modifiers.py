"""The section of the pose modifiers. Their settings are components, and springs settle by themselves."""

from collections.abc import Iterable
from typing import Any

import esper

from ecs_gltf.animation.modifiers.faces import FaceTable
from ecs_gltf.animation.modifiers.ik.table import SolverTable
from ecs_gltf.animation.modifiers.node_constraints import NodeConstraintTable
from ecs_gltf.animation.modifiers.springs import SpringTable
from ecs_gltf.saving.file.reader import Reader
from ecs_gltf.saving.file.writer import Writer
from ecs_gltf.saving.section import Section
from ecs_gltf.scene.mesh.component import Mesh


class ModifiersSection(Section):
    name = "modifiers"
    saves = (FaceTable,)
    derives = (SolverTable, NodeConstraintTable, SpringTable)

    def __init__(self, solvers: SolverTable, faces: FaceTable, springs: SpringTable) -> None:
        self._solvers = solvers
        self._faces = faces
        self._springs = springs

    def write(self, writer: Writer) -> Any:
        morphs: dict[str, dict[str, float]] = {}
        for entity, morph, weight in self._faces.overridden_weights():
            if entity in writer.living:
                morphs.setdefault(str(entity), {})[str(morph)] = weight
        return {"morphs": morphs}

    def read(self, data: Any, reader: Reader) -> None:
        def give_back(entity: int, weights: Any) -> None:
            mesh = esper.try_component(entity, Mesh)
            for morph, weight in weights.items():
                if mesh and int(morph) < mesh.data.target_count:
                    mesh.set_weight(int(morph), weight)

        reader.each(data["morphs"], "/modifiers/morphs", give_back)
        with reader.tolerating("/components"):
            self._solvers.prepare()

    def essence(self) -> Iterable[Any]:
        return [self._springs.motion]
