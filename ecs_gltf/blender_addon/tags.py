"""The tags that an artist has typed, as the engine's own parser reads them."""

import re
from dataclasses import dataclass, field
from typing import Any

from ecs_gltf.asset.report import pointer_to
from ecs_gltf.asset.text import fold
from ecs_gltf.formats.extras.physics import KEYS_INSIDE, claim_beside, is_physics_key, read_fields
from ecs_gltf.formats.extras.tags import LIMIT, Block, Finder, block_of

Json = dict[str, Any]

TYPE_KEYS = {"type", "parts"}  # the keys that choose a collider's shape
_DOCUMENTED_KEYS = {"shape": "type", "groups": "group"}  # where a component's field has another name


@dataclass
class Tag:
    """A `physics` or a `joint_limit` tag, gathered from all the custom properties that spell it."""

    values: Json = field(default_factory=dict)  # parsed, by documented key
    spellings: dict[str, tuple[str, Any]] = field(default_factory=dict)  # the typed key and value of each
    entries: Json = field(default_factory=dict)  # as typed, with the keys that the engine ignores
    properties: set[str] = field(default_factory=set)  # the names of the custom properties
    readable: bool = True


def find_tags(extras: Json, *assumed: str) -> dict[str, Tag]:
    """Return by kind the tags that the engine will find in `extras`, which is not changed.

    Each `assumed` kind is returned even if absent, with any loose keys that such a tag would claim.
    """
    finder = Finder(is_physics_key)
    blocks, beside = finder.find(extras, "")
    property_at = {pointer_to("", key): key for key in extras}

    def property_of(pointer: str) -> str:
        return property_at["/" + pointer.split("/")[1]]

    tag_properties = extras.keys() - {entry.key for entry in beside}
    unparsed = {property_of(issue.pointer) for issue in finder.issues if issue.severity == "error"}
    tags = {}
    # As in the loader, the limit has first claim to an `axis` beside both.
    for kind, keys in KEYS_INSIDE.items():
        if kind not in (*blocks, *finder.broken, *assumed):
            continue
        tag = tags[kind] = Tag(properties={key for key in tag_properties if block_of(key)[0] == kind})
        block = blocks.get(kind, Block([], "", False))
        if block.pointer:
            tag.properties.add(property_of(block.pointer))
        for entry in block.entries + claim_beside(finder, kind, block, beside):
            tag.properties.add(property_of(entry.pointer))
            tag.entries[entry.key] = entry.value
            for name, value in read_fields(finder, kind, [entry], keys).items():
                key = _DOCUMENTED_KEYS.get(name, name)
                tag.values[key] = value
                tag.spellings[key] = (entry.key, entry.value)
        tag.entries.update(tag.spellings.values())  # A ticked box must not replace a typed shape.
        tag.readable = kind not in finder.broken
    for key in unparsed:
        if re.search("jointlimit|constraint", fold(str(extras[key]))):  # A limit may be inside the text.
            tags.setdefault(LIMIT, Tag(readable=False)).properties.add(key)
    return tags
