"""Reads a readable mesh as a model with one node. docs/loading.md describes the format."""

import json
import re
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from ecs_gltf.arrays import FLOAT32_MAX, Array
from ecs_gltf.asset.model.mesh import CORNERS, MeshData, Mode, Primitive
from ecs_gltf.asset.model.scene_graph import ModelAsset, Node
from ecs_gltf.asset.text import fold
from ecs_gltf.errors import suggest
from ecs_gltf.formats.job import LoadState
from ecs_gltf.formats.readable.names import INFLUENCES, KEYS, WIDTHS, attribute_of
from ecs_gltf.formats.readable.syntax import Table, Text, parse
from ecs_gltf.formats.source import Opened, text_of

_PRIMITIVE_KEYS = ("Vertices", "Indices", "Mode", "Targets")
_MESH_KEYS = ("Name", "Primitives", "TargetNames", "TargetWeights")
_MAX_INFLUENCES = 64
_MAX_UNKNOWN_KEYS = 20
_SNIFF_BYTES = 1 << 16
_Members = dict[str, tuple[Any, int]]  # each key's value, and its offset in the text
# One vertex's numbers for an attribute, their offset and the key as written. A plain tuple, for speed.
_Row = tuple[list[float], int, str]


def is_readable_mesh(opened: Opened) -> bool:
    """Return whether a source is a readable mesh, judging by its content and then by its suffix."""
    data = opened.data
    if opened.members is not None or data.startswith(b"glTF"):
        return False
    encoding = json.detect_encoding(data)
    start = data[:_SNIFF_BYTES].decode(encoding, "ignore")
    if re.match(r"\s*+(--|return\b|\{\s*+(--|\w++\s*+=))", start):
        return True
    if re.search(rb'"asset"\s*+:', data if "8" in encoding else data.replace(b"\0", b"")):
        return False
    is_lua = opened.path and opened.path.suffix.lower() == ".lua"
    return bool(is_lua or re.search(r"""(?i)\b(vertices|indices|primitives)\b[\s"'\]]{0,9}[=:]""", start))


def read_readable_mesh(opened: Opened, job: LoadState) -> ModelAsset:
    text = Text(text_of(opened.data, job, opened.log), opened.log)
    mesh = _Reader(text, job).mesh(
        parse(text, job.budget.limits.nesting), opened.path.stem if opened.path else "mesh"
    )
    return ModelAsset(nodes=[Node(mesh.name, mesh=0)], meshes=[mesh], source=opened.log.source)


class _Reader:
    """Builds a `MeshData` from parsed tables. Each `at` or `place` is a text offset for error messages."""

    def __init__(self, text: Text, job: LoadState) -> None:
        self._text = text
        self._fail = text.fail
        self._job = job
        self._ignored = set[str]()

    def mesh(self, table: Table, name: str) -> MeshData:
        members = self._members(table, table.at, "the file", _PRIMITIVE_KEYS + _MESH_KEYS)
        if "Primitives" not in members:
            primitives = [self._primitive(members, table.at)]
        elif beside := members.keys() & _PRIMITIVE_KEYS:
            self._fail(
                members[min(beside)][1], f"beside Primitives, {min(beside)} belongs inside one of them"
            )
        else:
            listed = self._list(*members["Primitives"], "Primitives")
            primitives = [
                self._primitive(self._members(item, at, "a primitive", _PRIMITIVE_KEYS), at)
                for item, at in listed
            ]
        target_count = max((len(primitive.targets) for primitive in primitives), default=0)
        size = 64 * len(primitives) * (16 + target_count)
        self._job.budget.spend("decoded_bytes", size, "", self._text.log)
        names = self._list(*members["TargetNames"], "TargetNames") if "TargetNames" in members else []
        return MeshData(
            primitives,
            name=self._string(*members["Name"]) if "Name" in members else name,
            target_names=[self._string(item, at) for item, at in names],
            weights=self._numbers(*members["TargetWeights"], "TargetWeights")
            if "TargetWeights" in members
            else (),
        )

    def _ignore(self, key: str, at: int, known: Sequence[str]) -> None:
        if key not in self._ignored and len(self._ignored) < _MAX_UNKNOWN_KEYS:
            self._ignored.add(key)
            self._text.log.repaired(
                "unknown-key", "", f"{self._text.place(at)}: {key!r} is ignored. {suggest(key, known)}"
            )

    def _record(self, value: Any, at: int, what: str) -> _Members:
        if not isinstance(value, Table) or value.items:
            self._fail(
                value.places[0] if isinstance(value, Table) and value.places else at,
                f"{what} must be a table of named values",
            )
        return value.members

    def _members(self, value: Any, at: int, what: str, known: Sequence[str]) -> _Members:
        """Return a table's members under their canonical keys, and report the keys that are unknown."""
        spellings = {fold(key): key for key in known}
        members = {}
        for key, (item, place) in self._record(value, at, what).items():
            if fold(key) not in spellings:
                self._ignore(key, place, known)
            elif spellings[fold(key)] in members:
                self._fail(place, f"{key!r} is given twice")
            elif item is not None:
                members[spellings[fold(key)]] = item, place
        return members

    def _list(self, value: Any, at: int, what: str) -> list[tuple[Any, int]]:
        if not isinstance(value, Table) or value.members:
            self._fail(at, f"{what} must be a list")
        return list(zip(value.items, value.places or [value.at] * len(value.items), strict=True))

    def _string(self, value: Any, at: int) -> str:
        if not isinstance(value, str):
            self._fail(at, "expected a name in quotes")
        return value

    def _numbers(self, value: Any, at: int, what: str) -> list[float]:
        items = self._list(value, at, what) if type(value) is not float else [(value, at)]
        for item, place in items:
            if type(item) is not float or not abs(item) <= FLOAT32_MAX:
                self._fail(place, f"{what} must hold finite numbers")
        return [item for item, _ in items]

    def _primitive(self, members: _Members, at: int) -> Primitive:
        if "Vertices" not in members:
            near = "".join(f" There is {key!r}." for key in sorted(self._ignored)[:1])
            self._fail(at, f"there are no Vertices.{near}")
        mode: Any = "triangles"
        if "Mode" in members:
            modes = {fold(known): known for known in get_args(Mode)}
            given = self._string(*members["Mode"])
            mode = modes.get(fold(given)) or self._fail(
                members["Mode"][1], f"there is no mode {given!r}. {suggest(given, get_args(Mode))}"
            )
        vertices = self._list(*members["Vertices"], "Vertices")
        attributes = self._attributes(vertices, is_target=False)
        if "POSITION" not in attributes:
            self._fail(
                vertices[0][1] if vertices else members["Vertices"][1],
                "a mesh needs vertices that have a Position",
            )
        targets = []
        for target, place in self._list(*members["Targets"], "Targets") if "Targets" in members else ():
            if len(offsets := self._list(target, place, "a target")) not in (0, len(vertices)):
                self._fail(place, f"this target has {len(offsets)} entries, for {len(vertices)} vertices")
            targets.append(self._attributes(offsets, is_target=True))
        indices = self._indices(*members["Indices"], len(vertices), mode) if "Indices" in members else None
        count = len(vertices if indices is None else indices)
        key = "Vertices" if indices is None else "Indices"
        if count % CORNERS.get(mode, 1):
            self._fail(members[key][1], f"{count} {key.lower()} do not make whole {mode}")
        return Primitive(attributes, indices, mode=mode, targets=targets)

    def _indices(self, value: Any, at: int, count: int, mode: str) -> Array:
        if isinstance(value, Table) and not value.places:
            value.places = self._text.places_in(value)
        listed = self._list(value, at, "Indices")
        flat = [
            entry
            for item in listed
            for entry in (self._list(*item, "a face") if isinstance(item[0], Table) else [item])
        ]
        for face, place in listed:
            if isinstance(face, Table) and len(face.items) != CORNERS.get(mode, len(face.items)):
                self._fail(
                    place, f"{mode} have {CORNERS[mode]} corners each, and this face has {len(face.items)}"
                )
        for index, place in flat:
            if type(index) is not float or not index.is_integer() or not 0 <= index < count:
                shown = f"{index:g}" if type(index) is float else "this"
                self._fail(
                    place, f"{shown} is not the index of one of the {count} vertices, which count from 0"
                )
        return np.array([index for index, _ in flat], np.uint32)

    def _attributes(self, vertices: list[tuple[Any, int]], *, is_target: bool) -> dict[str, Array]:
        columns: dict[str, list[_Row]] = {}
        names: dict[str, str | None] = {}
        for number, (vertex, at) in enumerate(vertices):
            for key, (value, place) in self._record(vertex, at, "a vertex").items():
                if key not in names:
                    names[key] = attribute_of(key)
                if (name := names[key]) is None:
                    self._ignore(key, place, KEYS)
                elif value is not None:
                    if len(rows := columns.setdefault(name, [])) != number:
                        fault = (
                            "is given twice"
                            if len(rows) > number
                            else "is not on the vertices before this one"
                        )
                        self._fail(place, f"{key} {fault}")
                    rows.append((self._numbers(value, place, key), place, key))
            for rows in columns.values():
                if len(rows) <= number:
                    self._fail(at, f"this vertex has no {rows[0][2]}, which the others have")
        arrays = self._influences(columns) if not is_target else {}
        return {name: self._column(name, rows, is_target) for name, rows in columns.items()} | arrays

    def _column(self, name: str, rows: list[_Row], is_target: bool) -> Array:
        kind = name.partition("_")[0]
        widths = (
            (3,) if is_target and kind == "TANGENT" else WIDTHS.get(kind, (min(max(len(rows[0][0]), 1), 4),))
        )
        for numbers, place, key in rows:
            if len(numbers) not in widths:
                self._fail(
                    place, f"{key} must have {' or '.join(map(str, widths))} numbers, not {len(numbers)}"
                )
        width = max(len(numbers) for numbers, _, _ in rows)
        # A missing alpha is 1, or 0 in a morph target.
        values = np.array([[*numbers, not is_target][:width] for numbers, _, _ in rows], np.float32)
        if kind == "COLOR" and not is_target and (outside := ((values < 0) | (values > 1)).any(axis=1)).any():
            message = (
                f"{self._text.place(rows[outside.argmax()][1])}: colours run from 0 to 1, and this does not"
            )
            self._text.log.repaired("color-out-of-range", "", message, int(outside.sum()))
        return values[:, 0] if width == 1 else values

    def _influences(self, columns: dict[str, list[_Row]]) -> dict[str, Array]:
        """Remove the joints and weights from `columns`, and return them as glTF's sets of four."""
        joints, weights = (columns.pop(name, []) for name in INFLUENCES.values())
        if len(joints) != len(weights):
            self._fail((joints or weights)[0][1], "Joints and Weights go together")
        for (vertex_joints, joints_at, _), (vertex_weights, weights_at, _) in zip(
            joints, weights, strict=True
        ):
            if not 0 < len(vertex_joints) == len(vertex_weights) <= _MAX_INFLUENCES:
                self._fail(
                    weights_at,
                    f"there are {len(vertex_weights)} Weights for {len(vertex_joints)} Joints, "
                    f"of {_MAX_INFLUENCES} at the most",
                )
            if not all(joint.is_integer() and 0 <= joint < 65536 for joint in vertex_joints):
                self._fail(joints_at, "Joints must be whole numbers from 0 to 65535")
            if min(vertex_weights) < 0 or not any(vertex_weights):
                self._fail(weights_at, "Weights must not be negative, nor all 0")
        sets = -(-max((len(row[0]) for row in joints), default=0) // 4)
        arrays = dict[str, Array]()
        self._job.budget.spend("decoded_bytes", 32 * sets * len(joints), "", self._text.log)
        for name, rows in (("JOINTS", joints), ("WEIGHTS", weights)):
            values = np.array(
                [numbers + [0] * (4 * sets - len(numbers)) for numbers, _, _ in rows], np.float32
            )
            arrays |= {f"{name}_{n}": values[:, 4 * n : 4 * n + 4] for n in range(sets)}
        return arrays
