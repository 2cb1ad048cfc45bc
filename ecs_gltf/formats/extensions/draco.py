"""KHR_draco_mesh_compression, through DracoPy."""

import io
import json
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.asset.model.mesh import Primitive
from ecs_gltf.formats.extensions import draco_worker
from ecs_gltf.formats.gltf.accessors import converted, decoded_size
from ecs_gltf.formats.gltf.handler import Context, Element, Handler

# The decoder may take a base time in seconds, plus the time to decode at the slowest rate.
_BASE_TIMEOUT = 30
_MIN_BYTES_PER_SECOND = 2e6


class Draco(Handler):
    """Decodes all Draco streams in a subprocess, as a damaged one can crash or exhaust memory."""

    extensions = ("KHR_draco_mesh_compression",)

    def on_root(self, source: Element, data: Element | None, context: Context) -> None:
        self._decoded: dict[str, dict[str, Array]] | None = None  # by each primitive's pointer

    def decode_primitive(
        self, source: Element, data: Element | None, context: Context
    ) -> Mapping[str, Array] | None:
        if data is None:
            return None
        if self._decoded is None:
            if not find_spec("DracoPy"):
                attributes = source.child("attributes")
                positions = attributes.lookup("POSITION", context.gltf.children("accessors"), "accessor")
                if "bufferView" in positions:
                    return None  # The file has it uncompressed as well.
                message = f"{self.extensions[0]} needs DracoPy: pip install DracoPy"
                context.fail(message, code="unsupported-extension")
            self._accessors = context.gltf.children("accessors")
            self._decoded = self._decode_all(context)
        arrays = self._decoded[source.pointer]
        declared = source.child("attributes")
        attribute_ids = data.child("attributes")
        decoded = {"indices": arrays["faces"].reshape(-1)} if "faces" in arrays else {}
        for name in (name for name in attribute_ids.data if name in declared):
            if (values := arrays.get(str(attribute_ids.size(name)))) is None:
                context.fail(
                    f"its stream has no attribute {attribute_ids[name]}",
                    at=attribute_ids,
                    code="bad-compression",
                )
            accessor = declared.lookup(name, self._accessors, "accessor")
            decoded[name] = converted(
                values.reshape(-1) if accessor.text("type") == "SCALAR" else values, accessor
            )
        return decoded

    def on_primitive(
        self, primitive: Primitive, source: Element, data: Element | None, context: Context
    ) -> Primitive | None:
        """Relabel a decoded triangle strip as "triangles", since the decoder always gives a list."""
        has_faces = self._decoded and "faces" in self._decoded.get(source.pointer, ())
        return (
            replace(primitive, mode="triangles") if has_faces and primitive.mode == "triangle_strip" else None
        )

    def _decode_all(self, context: Context) -> dict[str, dict[str, Array]]:
        """Decode every compressed primitive, and return its arrays by the primitive's JSON pointer."""
        primitives = [
            primitive
            for mesh in context.gltf.children("meshes")
            for primitive in mesh.children("primitives")
            if self.extensions[0] in primitive.child("extensions")
        ]
        streams = [context.read_bytes(primitive.extension(self.extensions[0])) for primitive in primitives]
        context.reserve(sum(map(len, streams)))
        sizes = [self._declared_size(primitive) for primitive in primitives]
        header = json.dumps({"path": sys.path, "lengths": list(map(len, streams)), "sizes": sizes})
        response = io.BytesIO(_run_worker(b"".join([header.encode(), b"\n", *streams]), sum(sizes), context))
        decoded = {}
        for primitive in primitives:
            try:
                names = json.loads(response.readline())
                if isinstance(names, list):
                    decoded[primitive.pointer] = {name: np.load(response) for name in names}
            except (ValueError, EOFError):
                names = "it stopped the decoder"
            if isinstance(names, str):
                context.fail(
                    f"its Draco stream cannot be decoded: {names}", at=primitive, code="bad-compression"
                )
        return decoded

    def _declared_size(self, primitive: Element) -> int:
        """Return the decoded size in bytes that a primitive's accessors declare."""
        attributes = primitive.child("attributes")
        used = [(attributes, name) for name in attributes.data if name in attributes]
        used += [(primitive, "indices")] if "indices" in primitive else []
        return sum(decoded_size(owner.lookup(key, self._accessors, "accessor")) for owner, key in used)


def _run_worker(request: bytes, size: int, context: Context) -> bytes:
    """Run the decoder on a request and return its output, which is cut short by a crash or a timeout.

    `size` is the expected output in bytes, which sets the timeout. A packaged game decodes in-process.
    """
    if getattr(sys, "frozen", False) or not sys.executable:  # A packaged game has no interpreter to start.
        response = io.BytesIO()
        draco_worker.serve(io.BytesIO(request), response, in_subprocess=False)
        return response.getvalue()
    command = [sys.executable, "-P", draco_worker.__file__]
    try:
        return subprocess.run(
            command, input=request, capture_output=True, timeout=_BASE_TIMEOUT + size / _MIN_BYTES_PER_SECOND
        ).stdout
    except subprocess.TimeoutExpired as error:
        return error.stdout or b""
    except OSError as error:
        context.fail(f"the Draco decoder cannot be started: {error.strerror}", code="bad-compression")
