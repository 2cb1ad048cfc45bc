"""Reads colliders, bodies and joint limits from extras. docs/physics.md lists the keys."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from ecs_gltf.asset.physics import UNUSED_ANGLES, Collider, JointLimit, RigidBody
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


def read_physics(
    name: str, places: list[Place], surface: Callable[[], str | None], log: IssueLog
) -> NodePhysics:
    """What the first of `places` to have a shape, and the first to have a limit, say."""
    finder, found = Finder(name, log), dict[str, tuple[dict[str, Any], str]]()
    for place in places:
        blocks, beside = finder.find(*place)
        # The limit has first claim to an `axis` beside both.
        for kind, keys in ((LIMIT, _LIMIT_KEYS), (PHYSICS, _PHYSICS_KEYS)):
            if kind in blocks and not {"type", "shape", "parts"} & found.get(kind, ({}, ""))[0].keys():
                block = blocks[kind]
                given = _read(finder, kind, block.entries + _claim(finder, block, keys, beside), keys)
                found[kind] = given | found.get(kind, ({}, ""))[0], block.pointer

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


def _claim(finder: Finder, block: Block, keys: _Keys, beside: list[Entry]) -> list[Entry]:
    """Takes the keys beside a block that are its own. The rest are the game's, and so are common words."""
    if not block.loose:
        keys = _BODY_KEYS if keys is _PHYSICS_KEYS else {}
    spellings, own = _spellings(keys), {_spellings(keys).get(fold(entry.key)) for entry in block.entries}
    common = {"type", "parent", "parts", "surface", "visible", "hidden", "group", "groups", "mask", "motion"}
    if not block.loose:
        common.add("trigger")
    claimed = [
        e for e in beside if fold(e.key) not in common and spellings.get(fold(e.key)) not in own | {None}
    ]
    beside[:] = [entry for entry in beside if entry not in claimed]
    for entry in beside if block.loose else ():
        if fold(entry.key) not in _spellings({**_PHYSICS_KEYS, **_LIMIT_KEYS}):
            for near in near_misses(entry.key, [key for key in keys if key not in common]):
                finder.ignore(entry.pointer, f"{entry.key!r} is not read. Did you mean {near!r}?")
    return claimed


def _read(finder: Finder, kind: str, entries: Iterable[Entry], keys: _Keys) -> dict[str, Any]:
    given, spellings = dict[str, Any](), _spellings(keys)
    for key, value, pointer in entries:
        if fold(key) not in spellings:
            if fold(key) != "parentbone":  # The tutorial has it here too, for the nearest ancestor.
                finder.ignore(pointer, f"{key!r} is ignored. {suggest(key.strip(), keys)}")
            continue
        field, convert, _ = keys[spellings[fold(key)]]
        if field in ("shape", "type") and as_flag(value) is not None:
            if as_flag(value):  # A ticked box, with the shape in another key.
                continue
            value = "none"
        try:
            meaning = convert(value)
        except ValueError as error:
            finder.drop(kind, pointer, f"{key!r} is {value!r}, which {error}")
            continue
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
    mass = given.pop("mass", 0)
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
