"""Physics materials and collision filters, as fields of a `Collider`."""

from typing import Any

from ecs_gltf.asset.physics.components import MAX_GROUPS, USUAL_GROUPS, Combine
from ecs_gltf.asset.text import fold
from ecs_gltf.formats.extensions.physics.items import at_least_zero, own_extras, read_table
from ecs_gltf.formats.gltf.handler import Element

Fields = dict[str, Any]
RULE_FIELDS = {"friction_combine": "frictionCombine", "restitution_combine": "restitutionCombine"}
_FRICTION = 0.6
_RULES = {rule: rule for rule in ("average", "minimum", "maximum", "multiply")}
_LISTS = ("collisionSystems", "collideWithSystems", "notCollideWithSystems")


def read_material(material: Element, unstated: Combine) -> Fields:
    """Read a material. The engines have one friction, for which both specifications name the dynamic one."""
    at_least_zero(material, "staticFriction", _FRICTION)
    restitution = at_least_zero(material, "restitution", 0.0)
    if restitution > 1:
        material.log.repaired("bad-physics", material.at("restitution"), "nothing can bounce by more than 1")
    fields: Fields = {"friction": at_least_zero(material, "dynamicFriction", _FRICTION)}
    fields["restitution"] = min(restitution, 1)
    for field, key in RULE_FIELDS.items():
        fields[field] = material.choice(key, _RULES) if key in material else unstated
    return fields | dict.fromkeys(own_extras(material, RULE_FIELDS))


class Filters:
    """A file's collision filters, with a collision group for each of its systems.

    What is in no system collides with everything. So each mask also has the usual groups, in which all else
    in a world is, unless the file has a system of that name.
    """

    def __init__(self, owner: Element) -> None:
        lists = read_table(owner, "collisionFilters", "filter", _read_lists)
        self._groups: dict[str, str] = {}
        for index, names in enumerate(lists):
            for name in (name for part in names or () for name in part if name not in self._groups):
                self._name_group(name, f"{owner.at('collisionFilters')}/{index}", owner)
        self._outsiders = [group for group in USUAL_GROUPS if group not in self._groups.values()]
        is_shared = len(self._outsiders) < len(USUAL_GROUPS)
        self.default: Fields = {"groups": ("world", *self._groups.values())} if is_shared else {}
        self.table = [names and self._fields(*names) for names in lists]

    def _name_group(self, system: str, pointer: str, owner: Element) -> None:
        group = fold(system)
        while not group or group in self._groups.values():  # Systems may differ in case or punctuation alone.
            group += "x"
        self._groups[system] = group
        if len({*USUAL_GROUPS, *self._groups.values()}) > MAX_GROUPS:
            most = MAX_GROUPS - len(USUAL_GROUPS)
            message = f"collision system {system!r} is one too many: the engines have bits for {most}"
            owner.log.reject("too-many-groups", pointer, message)

    def _fields(self, systems: list[str], allowed: list[str], excluded: list[str]) -> Fields:
        groups, mask, exclude = (
            [self._groups[name] for name in names] for names in (systems, allowed, excluded)
        )
        fields = {"groups": groups} if groups else self.default
        return fields | ({"mask": mask + self._outsiders} if mask else {"exclude": exclude})


def _read_lists(collision_filter: Element) -> list[list[str]]:
    lists = [collision_filter.texts(key) for key in _LISTS]
    if lists[1] and lists[2]:
        raise ValueError(f"a filter has either {_LISTS[1]} or {_LISTS[2]}, and not both")
    return lists
