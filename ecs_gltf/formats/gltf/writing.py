"""Writes one mesh as a GLB that the Khronos validator passes."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.asset.model.mesh import MeshData, Mode, Primitive
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.validation.meshes import set_influences

_COMPONENTS = {"uint16": 5123, "uint32": 5125, "float32": 5126}
_TYPES = {(): "SCALAR", (2,): "VEC2", (3,): "VEC3", (4,): "VEC4"}
_ARRAY_BUFFER = 34962
_ELEMENT_ARRAY_BUFFER = 34963
_UNIT_TOLERANCE = 0.005  # how far from length 1 the validator lets a direction be, less a margin


def mesh_glb(mesh: MeshData, log: IssueLog) -> bytes:
    """Return a validated mesh as a GLB. Repair what glTF forbids if the intent is clear, else reject it."""
    import pygltflib as gltf

    writer = _Writer(gltf, log)
    primitives = [writer.primitive(primitive, index) for index, primitive in enumerate(mesh.primitives)]
    if not primitives:
        log.reject("not-gltf", "", "glTF cannot hold a mesh with no primitives")
    extras = {"targetNames": list(mesh.target_names)} if mesh.target_names else {}
    model = gltf.GLTF2(
        scene=0,
        scenes=[gltf.Scene(nodes=[0])],
        nodes=[gltf.Node(name=mesh.name, mesh=0)],
        meshes=[gltf.Mesh(name=mesh.name, primitives=primitives, weights=list(mesh.weights), extras=extras)],
        accessors=writer.accessors,
        bufferViews=writer.views,
        buffers=[gltf.Buffer(byteLength=len(writer.data))],
    )
    model.set_binary_blob(bytes(writer.data))
    return b"".join(model.save_to_bytes())


class _Writer:
    """Accumulates the accessors, buffer views and binary data of a GLB."""

    def __init__(self, gltf: Any, log: IssueLog) -> None:
        self._gltf = gltf
        self._log = log
        self.accessors = list[Any]()
        self.views = list[Any]()
        self.data = bytearray()

    def primitive(self, primitive: Primitive, index: int) -> Any:
        indices = primitive.indices
        attributes = self._conforming_attributes(primitive, f"/meshes/0/primitives/{index}")
        if indices is not None:  # A type's largest value is reserved for primitive restart.
            indices = indices.astype("<u2" if len(primitive.positions) < 65536 else "<u4")
        # glTF has no empty target, so one that moves nothing gets zeros.
        targets = [target or {"POSITION": np.zeros_like(primitive.positions)} for target in primitive.targets]
        return self._gltf.Primitive(
            attributes=self._attributes(attributes),
            indices=None if indices is None else self._accessor(indices, _ELEMENT_ARRAY_BUFFER),
            mode=get_args(Mode).index(primitive.mode),
            targets=[self._attributes(target) for target in targets],
        )

    def _conforming_attributes(self, primitive: Primitive, pointer: str) -> dict[str, Array]:
        """Return a primitive's attributes, repaired to conform to glTF. Reject what cannot be repaired."""
        attributes = dict(primitive.attributes)
        log = self._log
        if not len(primitive.positions) or (primitive.indices is not None and not len(primitive.indices)):
            log.reject("not-gltf", pointer, "glTF cannot hold a primitive with nothing to draw")
        for name in [
            name for morph_target in primitive.targets for name in morph_target if name not in attributes
        ]:
            log.reject("not-gltf", pointer, f"a target moves {name}, which its vertices do not have")
        for name, values in primitive.attributes.items():
            kind, _, number = name.partition("_")
            if kind in ("TEXCOORD", "COLOR") and not number.isdecimal():
                log.reject("not-gltf", pointer, f"glTF needs a number in place of {name}, as in {kind}_0")
            if (
                kind in ("TEXCOORD", "COLOR")
                and number != "0"
                and f"{kind}_{int(number) - 1}" not in attributes
            ):
                log.reject("not-gltf", pointer, f"glTF needs the sets before {name} too")
            if kind == "COLOR" and (wrong := ((values < 0) | (values > 1)).any(axis=1)).any():
                log.reject(
                    "not-gltf",
                    pointer,
                    f"glTF needs colours from 0 to 1, which that of vertex {wrong.argmax()} is not",
                )
            if kind in ("NORMAL", "TANGENT"):
                attributes[name] = self._normalized(values, kind.lower(), pointer)
        if primitive.influences:
            set_influences(attributes, *_merge_repeated_joints(*primitive.influences))
        return attributes

    def _normalized(self, values: Array, what: str, pointer: str) -> Array:
        """Return normals or tangents at unit length, with a tangent's W at 1 or -1."""
        lengths = np.linalg.norm(values[:, :3].astype(np.float64), axis=1)
        fixed = values.copy()
        if not lengths.all():
            self._log.reject("not-gltf", pointer, f"the {what} of vertex {lengths.argmin()} has no direction")
        wrong = abs(lengths - 1) > _UNIT_TOLERANCE
        fixed[wrong, :3] /= lengths[wrong, None]
        fixed[:, 3:] = np.copysign(1, fixed[:, 3:])
        if count := int((fixed != values).any(axis=1).sum()):
            self._log.repaired(
                "not-unit", pointer, f"{count} {what}s are scaled to length 1, as glTF needs", count
            )
        return fixed

    def _attributes(self, attributes: Mapping[str, Array]) -> dict[str, int]:
        return {
            name: self._accessor(
                values.astype("<u2" if name.startswith("JOINTS_") else "<f4"),
                _ARRAY_BUFFER,
                name == "POSITION",
            )
            for name, values in attributes.items()
        }

    def _accessor(self, values: Array, target: int, bounded: bool = False) -> int:
        view = self._gltf.BufferView(
            buffer=0, byteOffset=len(self.data), byteLength=values.nbytes, target=target
        )
        self.data += values.tobytes() + bytes(-values.nbytes % 4)
        self.views.append(view)
        bounds = {"min": values.min(axis=0).tolist(), "max": values.max(axis=0).tolist()} if bounded else {}
        kinds = {"componentType": _COMPONENTS[values.dtype.name], "type": _TYPES[values.shape[1:]]}
        self.accessors.append(
            self._gltf.Accessor(bufferView=len(self.views) - 1, count=len(values), **kinds, **bounds)
        )
        return len(self.accessors) - 1


def _merge_repeated_joints(joints: Array, weights: Array) -> tuple[Array, Array]:
    """Return joints and weights with a vertex's repeats of a joint, which glTF forbids, merged into one."""
    weights = weights.astype(np.float64)
    for later in range(joints.shape[1]):
        for earlier in range(later):
            same = (joints[:, earlier] == joints[:, later]) & (weights[:, earlier] > 0)
            weights[same, earlier] += weights[same, later]
            weights[same, later] = 0
    return joints, weights
