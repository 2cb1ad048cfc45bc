"""The bytes of buffers and buffer views."""

from contextlib import suppress
from pathlib import Path

from ecs_gltf.formats.gltf.container import Document
from ecs_gltf.formats.gltf.element import Element
from ecs_gltf.formats.uris import BUFFERS, is_relative


class Buffers:
    """A document's buffers and buffer views. Files are read on first use, but charged for up front."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._log = document.log
        self.budget = document.job.budget
        self._buffers = document.root.children("buffers")
        self.views = document.root.children("bufferViews")
        self.decoded: dict[Element, memoryview] = {}  # the views that handlers have decoded
        self._loaded: dict[Element, memoryview] = {}
        for buffer in self._buffers:
            if (uri := buffer.text("uri")) and is_relative(uri):
                with suppress(ValueError):
                    path = document.job.find(uri, document.folder, BUFFERS)
                    size = document.job.size_of(path) if isinstance(path, Path) else 0
                    self.budget.check("file_size", size, "the file has {} bytes", buffer.at("uri"), self._log)
                    self.budget.spend("decoded_bytes", size, buffer.at("uri"), self._log)

    def contents(self, view: Element) -> memoryview:
        """Return a buffer view's bytes: as a handler decoded them, or else as stored."""
        return self.decoded[view] if view in self.decoded else self.stored(view)

    def stored(self, owner: Element) -> memoryview:
        """Return the bytes that an object's `buffer`, `byteOffset` and `byteLength` name."""
        buffer = owner.lookup("buffer", self._buffers, "buffer")
        if buffer not in self._loaded:
            self._loaded[buffer] = self._load(buffer)
        data = self._loaded[buffer]
        start = owner.size("byteOffset", 0)
        if (end := start + owner.size("byteLength")) > len(data):
            message = f"it ends at byte {end}, but {buffer.pointer} has {len(data)} bytes"
            self._log.reject("out-of-bounds", owner.pointer, message)
        return data[start:end]

    def _load(self, buffer: Element) -> memoryview:
        document = self._document
        if not buffer.text("uri"):
            if document.binary is None or buffer is not self._buffers[0]:
                self._log.reject(
                    "missing-buffer", buffer.pointer, "it has no URI, and is not the binary chunk of a GLB"
                )
            return document.binary
        try:
            found = document.job.find(buffer.text("uri"), document.folder, BUFFERS)
        except ValueError as error:
            self._log.reject("missing-buffer", buffer.at("uri"), str(error))
        return memoryview(
            document.job.read(found, buffer.at("uri"), self._log) if isinstance(found, Path) else found
        )
