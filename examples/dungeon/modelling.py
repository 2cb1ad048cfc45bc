"""Stands in for Blender: models things out of coloured blocks, and exports them as glTF."""

import base64
import json

import numpy as np

import ecs_gltf as eg

CUBE = eg.shapes.box().asset.meshes[0].primitives[0]
DICE = np.random.default_rng(0)
MATT, GLOWING = range(2)


def block(size, centre, color) -> dict:
    """Return the vertices of a box, in a shade of its own."""
    shade = np.multiply(color, DICE.uniform(0.75, 1.25))
    return {
        "POSITION": (CUBE.positions * size + centre)[CUBE.indices],
        "NORMAL": CUBE.attributes["NORMAL"][CUBE.indices],
        "COLOR_0": np.tile(shade, (len(CUBE.indices), 1)),
    }


class Document:
    """A glTF file in the making, with a scene for each piece."""

    def __init__(self) -> None:
        matt = {"pbrMetallicRoughness": {"metallicFactor": 0, "roughnessFactor": 0.8}}
        glowing = {"extensions": {"KHR_materials_unlit": {}}}
        self.tables = {"materials": [matt, glowing]}
        self.lights = []

    def add(self, table: str, **members) -> int:
        self.tables.setdefault(table, []).append(members)
        return len(self.tables[table]) - 1

    def accessor(self, values: np.ndarray) -> int:
        values = values.astype("<f4")
        uri = f"data:application/gltf-buffer;base64,{base64.b64encode(values).decode()}"
        buffer = self.add("buffers", uri=uri, byteLength=values.nbytes)
        view = self.add("bufferViews", buffer=buffer, byteLength=values.nbytes)
        bounds = {"min": values.min(axis=0).tolist(), "max": values.max(axis=0).tolist()}
        return self.add(
            "accessors", bufferView=view, componentType=5126, type="VEC3", count=len(values), **bounds
        )

    def mesh(self, *blocks: dict, material: int = MATT) -> int:
        attributes = {name: self.accessor(np.vstack([one[name] for one in blocks])) for name in blocks[0]}
        return self.add("meshes", primitives=[{"attributes": attributes, "material": material}])

    def node(self, name: str, mesh: int | None = None, at=(0, 0, 0), children=(), **extras) -> int:
        """Add a node. `extras` are what an artist would type into its custom properties."""
        parts = ({} if mesh is None else {"mesh": mesh}) | ({"children": children} if children else {})
        return self.add("nodes", name=name, translation=at, extras=extras, **parts)

    def lamp(self, at, color, intensity: float, reach: float, **extras) -> int:
        self.lights.append({"type": "point", "color": color, "intensity": intensity, "range": reach})
        light = {"KHR_lights_punctual": {"light": len(self.lights) - 1}}
        return self.add("nodes", name="lamp", translation=at, extensions=light, extras=extras)

    def piece(self, name: str, *nodes: int) -> None:
        self.add("scenes", name=name, nodes=nodes)

    def export(self) -> bytes:
        head = {
            "asset": {"version": "2.0"},
            "extensionsUsed": ["KHR_lights_punctual", "KHR_materials_unlit"],
            "extensions": {"KHR_lights_punctual": {"lights": self.lights}},
        }
        return json.dumps(head | self.tables).encode()
