"""Reads colliders, bodies and joint limits from extras. docs/physics.md lists the keys."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from ecs_gltf.asset.physics import UNUSED_ANGLES, USUAL_GROUPS, Collider, JointLimit, RigidBody
from ecs_gltf.asset.report import IssueLog, pointer_to
from ecs_gltf.asset.words import as_flag, fold
from ecs_gltf.errors import suggest
from ecs_gltf.formats.extras import values
from ecs_gltf.formats.extras.tags import LIMIT, PHYSICS, Block, Entry, Finder, entries_of, near_misses

# By the documented spelling of each key: the field that it sets, how it is read, and its other spellings.
_Keys = Mapping[str, tuple[str, Callable[[Any], Any], str]]


class Place(NamedTuple):
    """The extras of one object, and the pointer to them."""

    extras: Any
    pointer: str


class NodePhysics(NamedTuple):
    collider: Collider | None = None
    rigid_body: RigidBody | None = None
    joint_limit: JointLimit | None = None
    collision_only: bool = False


def _limit_twist(value: Any) -> float | tuple[float, ...]:
    least, most = values.angle_range(value)
    return most if least == -most else (least, most)


def _mask(value: Any) -> tuple[str, ...] | None:
    names = values.names(value)
    if len(names) == 1 and set(map(fold, names[0].split())) <= set(USUAL_GROUPS):
        names = tuple(names[0].split())
    only = fold(names[0]) if len(names) == 1 else ""
    return None if only == "all" else () if only == "none" else names


_shape = values.word(
    {"capsule": (), "box": ("cube", "cuboid"), "sphere": ("ball",), "convex": ("convex_hull", "hull")}
    | {"mesh": ("trimesh", "triangle_mesh"), "compound": (), "none": ()}
)
_motion = values.word({"static": ("passive", "fixed"), "kinematic": ("animated",), "dynamic": ("active",)})
_joint = values.word(
    {"hinge": ("revolute",), "none": ()}
    | {"ball_socket": ("ball", "ball_and_socket", "spherical", "cone", "cone_twist", "point")}
)
_SHAPE_KEYS: _Keys = {
    "type": ("shape", _shape, "shape collider"),
    "radius": ("radius", values.number, ""),
    "height": ("height", values.number, ""),
    "half_height": ("height", lambda value: 2 * values.number(value), ""),
    "size": ("size", values.extents, ""),
    "half_extents": ("size", lambda value: tuple(2 * x for x in values.extents(value)), "box_half_extents"),
    "center": ("center", values.vector, "centre offset"),
    "axis": ("axis", values.direction, ""),
}
_BODY_KEYS: _Keys = {
    "mass": ("mass", values.kilograms, ""),
    "friction": ("friction", values.number, ""),
    "restitution": ("restitution", values.number, "bounciness"),
    "trigger": ("trigger", values.flag, "is_trigger"),
    "group": ("groups", values.names, "groups collision_group collision_groups"),
    "mask": ("mask", _mask, "collision_mask"),
}
_PHYSICS_KEYS: _Keys = {
    **_SHAPE_KEYS,
    **_BODY_KEYS,
    "motion": ("motion", _motion, ""),
    "visible": ("visible", values.flag, ""),
    "invisible": ("visible", lambda value: not values.flag(value), "hidden collision_only"),
    "surface": ("surface", values.name, ""),
    "parts": ("parts", values.unpacked, "shapes"),
}
_LIMIT_KEYS: _Keys = {
    "type": ("type", _joint, ""),
    "axis": ("axis", values.direction, "hinge_axis"),
    "min": ("min", values.angle, "limit_min_deg hinge_min_deg"),
    "max": ("max", values.angle, "limit_max_deg hinge_max_deg"),
    "swing": ("swing", values.angle, "swing_limit_deg"),
    "swing_x": ("swing_x", values.angle_range, ""),
    "swing_z": ("swing_z", values.angle_range, ""),
    "twist": ("twist", _limit_twist, "twist_limit_deg"),
    "parent": ("parent", values.name, "parent_bone"),
}
_BODY_FIELDS = {field for field, _, _ in _BODY_KEYS.values()} | {"motion", "visible"}
# Words that games use too. Beside a block the first are never read, and the others only if they make sense.
_COMMON = {"type", "parent", "parts", "surface", "group", "groups", "mask", "weight"}
_TWO_EDGED = {"trigger", "size", "offset", "shape", "motion", "visible", "hidden", "height"}


def read_physics(
    name: str, places: list[Place], surface: Callable[[], str | None], log: IssueLog
) -> NodePhysics:
    """Each key is from the first of `places` to have it, and a shape's keys all from one place."""
    finder, found = Finder(name, log, _is_ours), dict[str, tuple[dict[str, Any], str]]()
    searched = [finder.find(*place) for place in places]
    # The limit has first claim to an `axis` beside both.
    for kind, keys in ((LIMIT, _LIMIT_KEYS), (PHYSICS, _PHYSICS_KEYS)):
        for blocks, beside in searched if any(kind in blocks for blocks, _ in searched) else ():
            block = blocks.get(kind, Block([], "", False))
            given = _read(finder, kind, block.entries + _claim(finder, block, keys, beside), keys)
            earlier, pointer = found.get(kind, ({}, ""))
            if {"type", "shape", "parts"} & earlier.keys():
                given = {field: value for field, value in given.items() if field in _BODY_FIELDS}
            found[kind] = given | earlier, pointer or block.pointer

    physics = NodePhysics()
    for kind, (given, pointer) in found.items():
        try:
            if kind == LIMIT and kind not in finder.broken:
                physics = physics._replace(joint_limit=_make_limit(finder, given, pointer))
            elif kind not in finder.broken:
                physics = _make_body(finder, given, pointer, surface)._replace(
                    joint_limit=physics.joint_limit
                )
        except ValueError as error:
            finder.drop(kind, pointer, str(error))
    return physics


def read_surface(extras: Any) -> str | None:
    for key, value in extras.items() if isinstance(extras, Mapping) else ():
        if fold(key) == "surface" and isinstance(value, str) and value.strip():
            return value.strip()
    return None


def _spellings(keys: _Keys) -> dict[str, str]:
    return {
        fold(spelling): key for key, (_, _, others) in keys.items() for spelling in (key, *others.split())
    }


def _is_ours(key: str, value: Any) -> bool:
    """Tells our keys from a game's own, such as `physics_enabled` or `"constraint": "at night"`."""
    if key != "constraint":
        known = [*_spellings(_PHYSICS_KEYS), *_spellings(_LIMIT_KEYS)]
        return fold(key).startswith(("jointlimit", "constraint", "collider")) or bool(near_misses(key, known))
    words = ["hinge", "ball_socket", "none"]
    return (
        not isinstance(value, str)
        or "type" in value.lower()
        or values.reads(_joint, value)
        or bool(near_misses(value, words))
    )


def _claim(finder: Finder, block: Block, keys: _Keys, beside: list[Entry]) -> list[Entry]:
    """Takes the keys beside a block that are its own: not common words, nor values of another kind."""
    if not block.loose:
        keys = _BODY_KEYS if keys is _PHYSICS_KEYS else {}
    spellings, claimed = _spellings(keys), []
    own = {spellings.get(fold(entry.key)) for entry in block.entries}
    for entry in beside:
        word = fold(entry.key)
        if word in _COMMON or (key := spellings.get(word)) in own - {None}:
            continue
        if key and values.reads(keys[key][1], entry.value):
            claimed.append(entry)
        elif key:
            message = f"{entry.key!r} is {entry.value!r}, which physics cannot use, so it is left to the game"
            finder.ignore(entry.pointer, message, harmless=word in _TWO_EDGED)
        elif block.loose and word not in _spellings({**_PHYSICS_KEYS, **_LIMIT_KEYS}):
            for near in near_misses(entry.key, [key for key in keys if key not in _COMMON]):
                finder.ignore(entry.pointer, f"{entry.key!r} is not read. Did you mean {near!r}?")
    beside[:] = [entry for entry in beside if entry not in claimed]
    return claimed


def _read(finder: Finder, kind: str, entries: Iterable[Entry], keys: _Keys) -> dict[str, Any]:
    given, spellings = dict[str, Any](), _spellings(keys)
    for key, value, pointer in entries:
        if fold(key) not in spellings:
            if fold(key) != "parentbone":  # The tutorial has it here too, for the nearest ancestor.
                meant = suggest("mass" if fold(key) == "weight" else key.strip(), keys)
                finder.ignore(pointer, f"{key!r} is ignored. {meant}")
            continue
        field, convert, _ = keys[spellings[fold(key)]]
        if field == "shape" and values.reads(_motion, value):  # "physics": "static"
            field, convert, _ = keys.get("motion", keys["type"])
        if field in ("shape", "type") and as_flag(value) is not None:
            if as_flag(value):  # A ticked box, with the shape in another key.
                continue
            value = "none"
        try:
            meaning = convert(value)
        except ValueError as error:
            finder.drop(kind, pointer, f"{key!r} is {value!r}, which {error}")
            continue
        for name in meaning or () if field in ("groups", "mask") else ():
            for near in [] if fold(name) in USUAL_GROUPS else near_misses(name, USUAL_GROUPS):
                finder.ignore(pointer, f"there may be no group {name!r}. Did you mean {near!r}?")
        if given.setdefault(field, meaning) != meaning:
            finder.drop(kind, pointer, f"{key!r} is {value!r}, which contradicts another key")
    return given


def _make_body(
    finder: Finder, given: dict[str, Any], pointer: str, surface: Callable[[], str | None]
) -> NodePhysics:
    mass, motion, visible = given.pop("mass", 0), given.pop("motion", None), given.pop("visible", True)
    if "parts" in given:
        if not isinstance(given["parts"], list):
            raise ValueError("'parts' must be a list of shapes")
        parts = [_make_part(finder, part, pointer_to(pointer, at)) for at, part in enumerate(given["parts"])]
        mass = mass or sum(part_mass for _, part_mass in parts)
        given = {"shape": "compound", **given, "parts": [part for part, _ in parts]}
    if given.get("shape") == "none" or PHYSICS in finder.broken:
        return NodePhysics()
    collider = Collider(**{"surface": surface(), **_with_shape(given)})
    body = RigidBody(motion or "dynamic", mass=mass or None) if mass or motion else None
    return NodePhysics(collider, body, collision_only=not visible)


def _make_part(finder: Finder, part: Any, pointer: str) -> tuple[Collider, float]:
    part = values.unpacked(part)
    entries = entries_of(part if isinstance(part, Mapping) else {"type": part}, pointer)
    given = _read(finder, PHYSICS, entries, {**_SHAPE_KEYS, "mass": _BODY_KEYS["mass"]})
    if (mass := given.pop("mass", 0)) < 0:
        raise ValueError(f"a part's mass cannot be {mass:g}")
    return Collider("convex") if PHYSICS in finder.broken else Collider(**_with_shape(given)), mass


def _with_shape(given: dict[str, Any]) -> dict[str, Any]:
    if "shape" not in given:
        raise ValueError("there is no 'type', such as 'capsule' or 'box'")
    return given


def _make_limit(finder: Finder, given: dict[str, Any], pointer: str) -> JointLimit | None:
    if "type" not in given:
        raise ValueError("there is no 'type': 'hinge' or 'ball_socket'")
    for angle in UNUSED_ANGLES.get(given["type"], ()):
        if given.pop(angle, None) is not None:
            finder.ignore(pointer, f"a {given['type']} has no {angle}; it is ignored")
    return None if given["type"] == "none" else JointLimit(**given)
