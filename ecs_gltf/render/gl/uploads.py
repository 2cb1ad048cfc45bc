"""Puts meshes and materials on the GPU, once, for as long as Python keeps them."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from ecs_gltf.asset.model.material import Material, Texture
from ecs_gltf.asset.model.mesh import MeshData, Primitive
from ecs_gltf.asset.model.scene_graph import ModelAsset
from ecs_gltf.asset.model.shader import Shader
from ecs_gltf.kernels.render.draws import BLENDED, SKINNED
from ecs_gltf.render.gl.device import Device, Resource
from ecs_gltf.render.gl.geometry import Geometry, excess_of
from ecs_gltf.render.gl.materials import GpuMaterial
from ecs_gltf.render.gl.program import Program, source
from ecs_gltf.render.gl.textures import Textures
from ecs_gltf.render.gl.variants import DEPTH_ONLY, FEEDBACK, defines_for, without_redeclarations
from ecs_gltf.render.stats import Faults, RenderModel
from ecs_gltf.scene.mesh.component import origin_of
from ecs_gltf.scene.mesh.primitive_table import DEFAULT_MATERIAL


class Batch(NamedTuple):
    """How to draw one geometry with one material, in one variant."""

    program: Program
    array: Resource
    copies: int  # of each instance


class Uploads:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._textures = Textures(device)
        self._models = WeakKeyDictionary[ModelAsset, RenderModel]()
        self._geometries = WeakKeyDictionary[Primitive, Geometry | None]()
        self._finishes = WeakKeyDictionary[Material, GpuMaterial]()
        self._plain = Shader()  # stands for no shader, as a key
        self._programs = WeakKeyDictionary[Shader, dict[object, Program]]()

    def model(self, asset: ModelAsset) -> RenderModel:
        """Uploads all of an asset, and compiles what drawing it as it is will need."""
        if asset not in self._models:
            faults = Faults(asset)
            uploaded = list[GpuMaterial]()
            primitives = [primitive for mesh in asset.meshes for primitive in mesh.primitives]
            for primitive in primitives:
                skinned = SKINNED if primitive.influences else 0
                finish = self._finish(primitive.material or DEFAULT_MATERIAL, faults)
                if geometry := self._geometry(primitive, faults):
                    blended = BLENDED if finish.alpha_mode == "blend" else 0
                    for variant in [blended, *([DEPTH_ONLY] if primitive.casts_shadow else [])]:
                        self._batch(primitive, geometry, finish, skinned | variant, faults)
                    uploaded.append(finish)
            images = {binding.image for finish in uploaded for binding in finish.bindings.values()}
            self._models[asset] = RenderModel(len(uploaded), len(set(uploaded)), len(images), faults.report)
            faults.warn()
        return self._models[asset]

    def resolve(
        self, mesh: MeshData, primitive: Primitive, material: Material, variant: int
    ) -> tuple[Geometry, GpuMaterial, Batch] | None:
        """What a draw needs, uploaded now if it has not been. None if there is nothing to draw."""
        geometry = self._geometries.get(primitive)
        finish = self._finishes.get(material)
        if geometry and finish and (batch := geometry.batches.get(finish, {}).get(variant)):
            return geometry, finish, batch
        if asset := origin_of(mesh):
            self.model(asset)
        faults = Faults(asset or mesh)
        geometry = self._geometry(primitive, faults)
        finish = self._finish(material, faults)
        batch = geometry and self._batch(primitive, geometry, finish, variant, faults)
        faults.warn()
        return (geometry, finish, batch) if geometry and batch else None

    def bind_texture(self, unit: int, texture: Texture) -> None:
        """For a user's shader, which reads it as it is stored."""
        faults = Faults(None)
        binding = self._textures.binding(texture, faults.add, srgb=False)
        faults.warn()
        (binding or self._textures.white).bind(unit)

    def _geometry(self, primitive: Primitive, faults: Faults) -> Geometry | None:
        if primitive not in self._geometries:
            if excess := excess_of(primitive, self._device.max_texels):
                faults.add(
                    primitive, "beyond-gpu-limits", f"{excess} are too many for this GPU; it is not drawn"
                )
            usable = len(primitive.positions) and not excess
            self._geometries[primitive] = Geometry(self._device, primitive) if usable else None
        return self._geometries[primitive]

    def _finish(self, material: Material, faults: Faults) -> GpuMaterial:
        if material not in self._finishes:
            self._finishes[material] = GpuMaterial(self._device, self._textures, material, faults.add)
        return self._finishes[material]

    def _batch(
        self, primitive: Primitive, geometry: Geometry, finish: GpuMaterial, variant: int, faults: Faults
    ) -> Batch:
        batches: dict[int, Batch] = geometry.batches.setdefault(finish, {})

        def complain(message: str) -> None:
            if not batches:
                faults.add(primitive, "missing-uv-set", f"{message}; it is drawn without that texture")

        if variant not in batches:
            defines = defines_for(geometry, finish, variant, complain)
            program = self._program(finish, defines, feedback=bool(variant & FEEDBACK))
            array = geometry.array_for(program, finish.label)
            batches[variant] = Batch(program, array, 1 + ("BACK_THEN_FRONT" in defines))
        return batches[variant]

    def _program(self, finish: GpuMaterial, defines: dict[str, object], *, feedback: bool) -> Program:
        shader = finish.shader or self._plain
        programs = self._programs.setdefault(shader, {})
        key = (feedback, *sorted(defines.items()))
        if key not in programs:
            programs[key] = Program(
                self._device,
                finish.label,
                feedback=feedback,
                vertex=source("mesh.vert.glsl", defines, without_redeclarations(shader.vertex, defines)),
                fragment=source("mesh.frag.glsl", defines, shader.fragment),
            )
        return programs[key]
