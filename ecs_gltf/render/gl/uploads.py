"""The cache of meshes, materials and shader programs on the GPU."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from ecs_gltf.asset.model.material import Material, Texture
from ecs_gltf.asset.model.mesh import MeshData, Primitive
from ecs_gltf.asset.model.scene_graph import ModelAsset
from ecs_gltf.asset.model.shader import Shader
from ecs_gltf.kernels.render.draws import BLENDED, SKINNED
from ecs_gltf.render.gl.device import Device, Resource
from ecs_gltf.render.gl.geometry import Geometry, describe_overflow
from ecs_gltf.render.gl.materials import GpuMaterial
from ecs_gltf.render.gl.program import Program, source
from ecs_gltf.render.gl.textures import Textures
from ecs_gltf.render.gl.variants import DEPTH_ONLY, FEEDBACK, defines_for, without_redeclarations
from ecs_gltf.render.stats import RenderModel, UploadLog
from ecs_gltf.scene.mesh.component import origin_of
from ecs_gltf.scene.mesh.primitive_table import DEFAULT_MATERIAL


class Batch(NamedTuple):
    """The program and vertex array that draw one geometry with one material, in one shader variant."""

    program: Program
    array: Resource
    copies: int  # how often each instance is drawn: 2 for back faces and then front faces


class Uploads:
    """A cache that uploads each primitive and material once, and keeps it while its Python object lives."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._textures = Textures(device)
        self._models = WeakKeyDictionary[ModelAsset, RenderModel]()
        self._geometries = WeakKeyDictionary[Primitive, Geometry | None]()
        self._materials = WeakKeyDictionary[Material, GpuMaterial]()
        self._no_shader = Shader()  # the key in `_programs` for materials with no shader
        self._programs = WeakKeyDictionary[Shader, dict[object, Program]]()

    def model(self, asset: ModelAsset) -> RenderModel:
        """Upload a whole asset, and compile the shader variants that its own materials need."""
        if asset not in self._models:
            log = UploadLog(asset)
            uploaded = list[GpuMaterial]()
            primitives = [primitive for mesh in asset.meshes for primitive in mesh.primitives]
            for primitive in primitives:
                skinned = SKINNED if primitive.influences else 0
                gpu_material = self._material(primitive.material or DEFAULT_MATERIAL, log)
                if geometry := self._geometry(primitive, log):
                    blended = BLENDED if gpu_material.alpha_mode == "blend" else 0
                    variants = [blended, DEPTH_ONLY] if primitive.casts_shadow else [blended]
                    for variant in variants:
                        self._batch(primitive, geometry, gpu_material, skinned | variant, log)
                    uploaded.append(gpu_material)
            images = {
                binding.image for gpu_material in uploaded for binding in gpu_material.bindings.values()
            }
            self._models[asset] = RenderModel(len(uploaded), len(set(uploaded)), len(images), log.report)
            log.warn()
        return self._models[asset]

    def resolve(
        self, mesh: MeshData, primitive: Primitive, material: Material, variant: int
    ) -> tuple[Geometry, GpuMaterial, Batch] | None:
        """Return a draw's GPU resources, uploading any that are new, or None if there is nothing to draw."""
        geometry = self._geometries.get(primitive)
        gpu_material = self._materials.get(material)
        if geometry and gpu_material and (batch := geometry.batches.get(gpu_material, {}).get(variant)):
            return geometry, gpu_material, batch
        if asset := origin_of(mesh):
            self.model(asset)
        log = UploadLog(asset or mesh)
        geometry = self._geometry(primitive, log)
        gpu_material = self._material(material, log)
        batch = geometry and self._batch(primitive, geometry, gpu_material, variant, log)
        log.warn()
        return (geometry, gpu_material, batch) if geometry and batch else None

    def bind_texture(self, unit: int, texture: Texture) -> None:
        """Bind a user shader's texture to a unit, with no sRGB decoding. If unreadable, bind plain white."""
        log = UploadLog(None)
        binding = self._textures.binding(texture, log.add, srgb=False)
        log.warn()
        (binding or self._textures.white).bind(unit)

    def _geometry(self, primitive: Primitive, log: UploadLog) -> Geometry | None:
        if primitive not in self._geometries:
            if overflow := describe_overflow(primitive, self._device.max_texels):
                log.add(
                    primitive, "beyond-gpu-limits", f"{overflow} are too many for this GPU; it is not drawn"
                )
            usable = len(primitive.positions) and not overflow
            self._geometries[primitive] = Geometry(self._device, primitive) if usable else None
        return self._geometries[primitive]

    def _material(self, material: Material, log: UploadLog) -> GpuMaterial:
        if material not in self._materials:
            self._materials[material] = GpuMaterial(self._device, self._textures, material, log.add)
        return self._materials[material]

    def _batch(
        self,
        primitive: Primitive,
        geometry: Geometry,
        gpu_material: GpuMaterial,
        variant: int,
        log: UploadLog,
    ) -> Batch:
        batches: dict[int, Batch] = geometry.batches.setdefault(gpu_material, {})

        def report(message: str) -> None:
            if not batches:
                log.add(primitive, "missing-uv-set", f"{message}; it is drawn without that texture")

        if variant not in batches:
            defines = defines_for(geometry, gpu_material, variant, report)
            program = self._program(gpu_material, defines, feedback=bool(variant & FEEDBACK))
            array = geometry.array_for(program, gpu_material.label)
            batches[variant] = Batch(program, array, 1 + ("BACK_THEN_FRONT" in defines))
        return batches[variant]

    def _program(self, gpu_material: GpuMaterial, defines: dict[str, object], *, feedback: bool) -> Program:
        shader = gpu_material.shader or self._no_shader
        programs = self._programs.setdefault(shader, {})
        key = (feedback, *sorted(defines.items()))
        if key not in programs:
            programs[key] = Program(
                self._device,
                gpu_material.label,
                feedback=feedback,
                vertex=source("mesh.vert.glsl", defines, without_redeclarations(shader.vertex, defines)),
                fragment=source("mesh.frag.glsl", defines, shader.fragment),
            )
        return programs[key]
