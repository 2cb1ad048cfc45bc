"""The cache of meshes, materials and shader programs on the GPU."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from ecs_gltf.asset.model.material import Material, Texture
from ecs_gltf.asset.model.mesh import MeshData, Primitive
from ecs_gltf.asset.model.scene_graph import ModelAsset
from ecs_gltf.asset.model.shader import Shader
from ecs_gltf.kernels.render.draws import PROXY, PROXY_CELLS, PROXY_SHIFT, SKINNED
from ecs_gltf.kernels.render.visibility import BLENDED
from ecs_gltf.render.gl.device import Device, Resource
from ecs_gltf.render.gl.geometry import Geometry, Indices, describe_overflow
from ecs_gltf.render.gl.materials import GpuMaterial
from ecs_gltf.render.gl.program import Program, source
from ecs_gltf.render.gl.textures import Textures
from ecs_gltf.render.gl.variants import DEPTH_ONLY, FEEDBACK, defines_for, without_redeclarations
from ecs_gltf.render.stats import RenderModel, UploadLog
from ecs_gltf.render.tangents import with_tangents
from ecs_gltf.render.triangles import shadow_proxy
from ecs_gltf.scene.mesh.component import origin_of
from ecs_gltf.scene.mesh.primitive_table import DEFAULT_MATERIAL
from ecs_gltf.scene.storage.pool import VEC4, Pool


class Batch(NamedTuple):
    """All that draws one geometry with one material, in one shader variant."""

    program: Program
    array: Resource
    indices: Indices
    copies: int  # how often each instance is drawn: 2 for back faces and then front faces


class Uploads:
    """A cache that uploads each primitive and material once, and keeps it while its Python object lives."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._textures = Textures(device)
        self._models = WeakKeyDictionary[ModelAsset, RenderModel]()
        # By primitive, and then by the UV set from which tangents have been made, if any.
        self._geometries = WeakKeyDictionary[Primitive, dict[int | None, Geometry | None]]()
        self._materials = WeakKeyDictionary[Material, GpuMaterial]()
        self._no_shader = Shader()  # the key in `_programs` for materials with no shader
        self._programs = WeakKeyDictionary[Shader, dict[object, Program]]()
        self.material_texels = Pool(VEC4)

    def model(self, asset: ModelAsset, lighting: int) -> RenderModel:
        """Upload a whole asset, and compile its materials' shaders, with the variant flags of `lighting`."""
        if asset not in self._models:
            log = UploadLog(asset)
            uploaded = list[GpuMaterial]()
            for primitive in (primitive for mesh in asset.meshes for primitive, _, _ in mesh._levels):
                material = primitive.material or DEFAULT_MATERIAL
                skinned = SKINNED if primitive.influences else 0
                gpu_material = self._material(material, log)
                if geometry := self._geometry(primitive, material, log):
                    seen = lighting | (BLENDED if material.alpha_mode == "blend" else 0)
                    for variant in [seen, DEPTH_ONLY] if primitive.casts_shadow else [seen]:
                        self._batch(primitive, geometry, gpu_material, skinned | variant, log)
                    uploaded.append(gpu_material)
            images = {binding.image for gpu_material in uploaded for binding in gpu_material.bindings}
            self._models[asset] = RenderModel(len(uploaded), len(set(uploaded)), len(images), log.report)
            log.warn()
        return self._models[asset]

    def resolve(
        self, mesh: MeshData, primitive: Primitive, material: Material, variant: int, lighting: int
    ) -> tuple[Geometry, GpuMaterial, Batch] | None:
        """Return a draw's GPU resources, uploading any that are new, or None if there is nothing to draw."""
        if asset := origin_of(mesh):
            self.model(asset, lighting)
        log = UploadLog(asset or mesh)
        geometry = self._geometry(primitive, material, log)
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

    def _geometry(self, primitive: Primitive, material: Material, log: UploadLog) -> Geometry | None:
        known = self._geometries.setdefault(primitive, {})
        if (uv_set := _tangent_uv_set(primitive, material)) not in known:
            primitive_with_all = primitive if uv_set is None else with_tangents(primitive, uv_set)
            if overflow := describe_overflow(primitive_with_all, self._device.max_texels):
                log.add(
                    primitive, "beyond-gpu-limits", f"{overflow} are too many for this GPU; it is not drawn"
                )
            usable = len(primitive.positions) and not overflow
            known[uv_set] = Geometry(self._device, primitive_with_all) if usable else None
        return known[uv_set]

    def _material(self, material: Material, log: UploadLog) -> GpuMaterial:
        if material not in self._materials:
            self._materials[material] = GpuMaterial(
                self.material_texels, self._textures, material, self._device.max_samplers, log.add
            )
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
            proxy = (
                variant & PROXY if "HAS_UV" not in defines else 0
            )  # Cut-outs and shaders need every vertex.
            if proxy not in geometry.indices:
                cells = PROXY_CELLS >> (proxy >> PROXY_SHIFT)
                geometry.indices[proxy] = geometry.upload_indices(shadow_proxy(primitive, cells))
            array = geometry.array_for(program, geometry.indices[proxy], gpu_material.label)
            batches[variant] = Batch(
                program, array, geometry.indices[proxy], 1 + ("BACK_THEN_FRONT" in defines)
            )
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


def _tangent_uv_set(primitive: Primitive, material: Material) -> int | None:
    """Return the UV set from which a primitive needs tangents made, if any.

    Where one set of them would not stay right, the shader makes them for each pixel.
    """
    texture = material.normal_texture or material.clearcoat_normal_texture
    if not texture or "TANGENT" in primitive.attributes or not len(primitive.triangles):
        return None
    needed = {"NORMAL", f"TEXCOORD_{texture.uv_set}"}
    is_turned = texture.rotation or min(texture.scale) < 0
    is_morphed = any(needed & target.keys() for target in primitive.targets)
    return texture.uv_set if needed <= primitive.attributes.keys() and not (is_turned or is_morphed) else None
