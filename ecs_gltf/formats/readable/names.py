"""Maps between the vertex keys of a readable mesh and glTF's attribute names."""

import re

from ecs_gltf.asset.text import fold

_SINGLE = {"POSITION": "Position", "NORMAL": "Normal", "TANGENT": "Tangent"}
_NUMBERED = {"TEXCOORD": "UV", "COLOR": "Color"}
_BY_FOLDED_KEY = {fold(key): name for name, key in (_SINGLE | _NUMBERED).items()} | {
    "colour": "COLOR",
    "texcoord": "TEXCOORD",
}
# These two each stand for all of glTF's sets of four, side by side.
INFLUENCES = {"Joints": "JOINTS_0", "Weights": "WEIGHTS_0"}
KEYS = [*_SINGLE.values(), *_NUMBERED.values(), *INFLUENCES]
WIDTHS = {"POSITION": (3,), "NORMAL": (3,), "TANGENT": (4,), "TEXCOORD": (2,), "COLOR": (3, 4)}


def attribute_of(key: str) -> str | None:
    """Return the glTF attribute for a vertex key (`TEXCOORD_1` for `UV1`), or None if the key is unknown."""
    if key.startswith("_"):
        return key
    found = re.fullmatch("([a-z]+)([0-9]{0,3})", fold(key))
    name = found and (_BY_FOLDED_KEY.get(found[1]) or INFLUENCES.get(found[1].title()))
    if found and name in _NUMBERED:
        return f"{name}_{int(found[2] or 0)}"
    return None if not found or found[2] else name


def key_of(attribute: str) -> str:
    """Return the vertex key for a glTF attribute (`UV1` for `TEXCOORD_1`)."""
    kind, _, number = attribute.partition("_")
    if kind in _NUMBERED and re.fullmatch("[0-9]{1,3}", number):
        return _NUMBERED[kind] + number.lstrip("0")
    return _SINGLE.get(attribute) or (attribute if attribute.startswith("_") else f"_{attribute}")
