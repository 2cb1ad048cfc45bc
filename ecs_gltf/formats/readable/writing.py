"""Writes a mesh as a Lua table or as JSON: a vertex or a face to a line, and every float32 exactly."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.asset.model.mesh import CORNERS, MeshData, Primitive
from ecs_gltf.formats.readable.names import INFLUENCES, KEYS, key_of

_INDENT = "  "


def mesh_text(mesh: MeshData, *, lua: bool) -> str:
    """Return a mesh as readable text: a Lua table if `lua`, and otherwise JSON."""
    writer = _Writer(lua)
    members = [writer.member("Name", writer.string(mesh.name))] if mesh.name else []
    if mesh.target_names:
        members.append(writer.member("TargetNames", writer.row(map(writer.string, mesh.target_names))))
    if any(mesh.weights):
        members.append(
            writer.member("TargetWeights", writer.row(map(_number, np.array(mesh.weights, np.float32))))
        )
    if len(mesh.primitives) == 1:
        members += writer.primitive(mesh.primitives[0])
    else:
        primitives = [writer.block(writer.primitive(primitive), "{}") for primitive in mesh.primitives]
        members.append(writer.member("Primitives", writer.block(primitives)))
    return f"{'return ' * lua}{writer.block(members, '{}')}\n"


def _number(value: np.generic) -> str:
    """Format a number with the fewest digits that read back exactly, keeping the sign of zero."""
    if value:
        return str(value).removesuffix(".0")
    return "-0.0" if np.signbit(value) else "0"


class _Writer:
    """Formats the pieces of a mesh in Lua or JSON syntax."""

    def __init__(self, lua: bool) -> None:
        self._lua = lua
        self._brackets = "{}" if lua else "[]"

    def string(self, text: str) -> str:
        text = text.encode(errors="replace").decode()
        if not self._lua:
            return json.dumps(text, ensure_ascii=False)
        return '"' + re.sub(r'[\0-\x1f"\\]', lambda found: f"\\{ord(found[0]):03}", text) + '"'

    def member(self, key: str, value: str) -> str:
        if not self._lua:
            return f"{self.string(key)}: {value}"
        if not re.fullmatch(r"[A-Za-z0-9_]+", key):
            key = f"[{self.string(key)}]"
        return f"{key} = {value}"

    def row(self, items: Iterable[str], brackets: str = "") -> str:
        pair = brackets or self._brackets
        return f"{pair[0]} {', '.join(items)} {pair[1]}"

    def block(self, lines: Iterable[str], brackets: str = "") -> str:
        """Format an indented table, one item a line. Lua gets a trailing comma, to keep diffs small."""
        pair = brackets or self._brackets
        body = ",\n".join(lines)
        if not body:
            return pair
        return f"{pair[0]}\n{body}".replace("\n", f"\n{_INDENT}") + f"{',' * self._lua}\n{pair[1]}"

    def primitive(self, primitive: Primitive) -> Iterator[str]:
        if primitive.mode != "triangles":
            yield self.member("Mode", self.string(primitive.mode))
        columns = self._columns(primitive.attributes)
        if primitive.influences:
            columns |= zip(INFLUENCES, primitive.influences, strict=True)
        yield self.member("Vertices", self._vertices(columns))
        if primitive.indices is not None:
            step = CORNERS.get(primitive.mode, 16)
            indices = list(map(str, primitive.indices.tolist()))
            yield self.member(
                "Indices",
                self.block(", ".join(indices[at : at + step]) for at in range(0, len(indices), step)),
            )
        if primitive.targets:
            yield self.member(
                "Targets", self.block(self._vertices(self._columns(target)) for target in primitive.targets)
            )

    @staticmethod
    def _columns(attributes: Mapping[str, Array]) -> dict[str, Array]:
        columns = {
            key_of(name): values
            for name, values in attributes.items()
            if not name.startswith(("JOINTS_", "WEIGHTS_"))
        }
        return dict(
            sorted(
                columns.items(),
                key=lambda item: (KEYS.index(item[0]) if item[0] in KEYS else len(KEYS), item[0]),
            )
        )

    def _vertices(self, columns: Mapping[str, Array]) -> str:
        cells = [
            [
                self.member(key, self.row(map(_number, row.flat)) if row.ndim else _number(row))
                for row in values
            ]
            for key, values in columns.items()
        ]
        return self.block(self.row(vertex, "{}") for vertex in zip(*cells, strict=True))
