"""The reader of colliders, rigid bodies and joint limits from extras. docs/physics.md lists the keys."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, TypeVar

from ecs_gltf.asset.physics.components import UNUSED_ANGLES, USUAL_GROUPS, Collider, JointLimit, RigidBody
from ecs_gltf.asset.report import Issue, IssueLog, pointer_to
from ecs_gltf.asset.text import as_flag, fold
from ecs_gltf.errors import suggest
from ecs_gltf.formats.extras import values
from ecs_gltf.formats.extras.tags import (
    LIMIT,
    PHYSICS,
    Block,
    Entry,
    Finder,
    block_of,
    entries_of,
    near_misses,
)

_Component = TypeVar("_Component", Collider, RigidBody)
_Fields = dict[str, Any]


class _Key(NamedTuple):
    """A key of a tag: the field that it sets, the reader of its value, and its other spellings."""

    field: str
    read: Callable[[Any], Any]
    aliases: str = ""


class _Keys(dict[str, _Key]):
    """A table of keys, by their documented spelling."""

    @cached_property
    def spellings(self) -> dict[str, str]:
        """The documented spelling of each key and alias, by its folded spelling."""
        return values.spellings({name: key.aliases for name, key in self.items()})


def _twist(value: Any) -> float | tuple[float, ...]:
    least, most = values.angle_range(value)
    return most if least == -most else (least, most)


def _mask(value: Any) -> tuple[str, ...] | None:
    names = values.names(value)
    if len(names) == 1 and set(map(fold, names[0].split())) <= set(USUAL_GROUPS):
        names = tuple(names[0].split())
    return {"all": None, "none": ()}.get(fold(names[0]), names) if len(names) == 1 else names


_SHAPES = values.Choice(
    capsule="",
    box="cube cuboid",
    sphere="ball",
    cylinder="",
    cone="",
    plane="",
    convex="convex_hull hull",
    mesh="trimesh triangle_mesh heightfield",
    concave="convex_decomposition",
    compound="",
    none="",
)
_MOTIONS = values.Choice(static="passive fixed", kinematic="animated", dynamic="active")
_RULES = values.Choice(average="mean", minimum="min", maximum="max", multiply="product", default_average="")
_JOINTS = values.Choice(
    hinge="revolute", none="", ball_socket="ball ball_and_socket spherical cone cone_twist point"
)
_SHAPE_KEYS = _Keys(
    type=_Key("shape", _SHAPES, "shape collider"),
    radius=_Key("radius", values.number),
    height=_Key("height", values.number),
    half_height=_Key("height", lambda value: 2 * values.number(value)),
    size=_Key("size", values.extents),
    half_extents=_Key("size", lambda value: tuple(2 * x for x in values.extents(value)), "box_half_extents"),
    center=_Key("center", values.vector, "centre offset"),
    axis=_Key("axis", values.direction),
)
_BODY_KEYS = _Keys(
    mass=_Key("mass", lambda value: values.number(value, "kg")),
    friction=_Key("friction", values.number),
    restitution=_Key("restitution", values.number, "bounciness"),
    trigger=_Key("trigger", values.flag, "is_trigger"),
    group=_Key("groups", values.names, "groups collision_group collision_groups"),
    mask=_Key("mask", _mask, "collision_mask"),
)
_LOOSE_KEYS = _Keys(
    _SHAPE_KEYS | _BODY_KEYS,
    motion=_Key("motion", _MOTIONS),
    visible=_Key("visible", values.flag),
    invisible=_Key("visible", lambda value: not values.flag(value), "hidden collision_only"),
    surface=_Key("surface", values.name),
    parts=_Key("parts", values.unpacked, "shapes"),
)
# These are read only inside a tag. Beside a tag, and as `physics_gravity_factor`, they are the game's.
_SURFACE_KEYS = _Keys(
    friction_combine=_Key("friction_combine", _RULES),
    restitution_combine=_Key("restitution_combine", _RULES),
    exclude=_Key("exclude", values.names),
)
_TAPER_KEYS = _Keys(top_radius=_Key("top_radius", values.number))
_TUNING_KEYS = _Keys(
    linear_damping=_Key("linear_damping", values.number),
    angular_damping=_Key("angular_damping", lambda value: None if value is None else values.number(value)),
    gravity_factor=_Key("gravity_factor", values.number),
    linear_velocity=_Key("linear_velocity", values.vector, "velocity"),
    angular_velocity=_Key("angular_velocity", lambda value: tuple(map(math.radians, values.vector(value)))),
    center_of_mass=_Key("center_of_mass", values.vector, "centre_of_mass"),
    inertia=_Key("inertia", values.extents),
    lock_position=_Key("lock_position", values.axis_letters),
    lock_rotation=_Key("lock_rotation", values.axis_letters),
    independent=_Key("independent", values.flag),
)
_LIMIT_KEYS = _Keys(
    type=_Key("type", _JOINTS),
    axis=_Key("axis", values.direction, "hinge_axis"),
    min=_Key("min", values.angle, "limit_min_deg hinge_min_deg"),
    max=_Key("max", values.angle, "limit_max_deg hinge_max_deg"),
    swing=_Key("swing", values.angle, "swing_limit_deg"),
    swing_x=_Key("swing_x", values.angle_range),
    swing_z=_Key("swing_z", values.angle_range),
    twist=_Key("twist", _twist, "twist_limit_deg"),
    parent=_Key("parent", values.name, "parent_bone"),
)
_PHYSICS_KEYS = _Keys(_LOOSE_KEYS | _TAPER_KEYS | _SURFACE_KEYS | _TUNING_KEYS)
_PART_KEYS = _Keys(_SHAPE_KEYS | _TAPER_KEYS | _BODY_KEYS | _SURFACE_KEYS, surface=_LOOSE_KEYS["surface"])
# Each tag's keys. The limit comes first, because it has first claim to an `axis` beside both tags.
KEYS_INSIDE = {LIMIT: _LIMIT_KEYS, PHYSICS: _PHYSICS_KEYS}
_KEYS_BESIDE_OBJECT = {LIMIT: _Keys(), PHYSICS: _BODY_KEYS}
_KEYS_BESIDE_BARE_TYPE = {LIMIT: _LIMIT_KEYS, PHYSICS: _LOOSE_KEYS}
_KNOWN = _LOOSE_KEYS.spellings | _LIMIT_KEYS.spellings
_BODY_FIELDS = {key.field for key in _BODY_KEYS.values()} | {
    "motion",
    "visible",
    *_SURFACE_KEYS,
    *_TUNING_KEYS,
}
# Games use these words too. Beside a tag the first set is never read, and the second only if it makes sense.
_GAME_KEYS = {"type", "parent", "parts", "surface", "group", "groups", "mask", "weight"}
_AMBIGUOUS_KEYS = {"trigger", "size", "offset", "shape", "motion", "visible", "hidden", "height"}
_PLACEHOLDER = 1.2345678987654321e-30  # a valid length or mass that no file has


class Place(NamedTuple):
    """The extras of a node or a mesh, and their JSON pointer."""

    extras: Any
    pointer: str


class NodePhysics(NamedTuple):
    """The fields of a `Node` that its physics tags set."""

    collider: Collider | None = None
    rigid_body: RigidBody | None = None
    joint_limit: JointLimit | None = None
    collision_only: bool = False


class PhysicsReader:
    """The reader of one file's physics tags. Tags that differ only in size or mass are parsed once."""

    def __init__(self, log: IssueLog) -> None:
        self._log = log
        # The caches are keyed by `repr`, since 1, 1.0 and true are equal in Python but do not read alike.
        self._parsed: dict[str, tuple[NodePhysics, list[Issue]]] = {}
        self._components: dict[str, Any] = {}
        self._variants: dict[tuple[int, str], Any] = {}  # by the `id` of a parsed component, and changes

    def read(self, name: str, places: list[Place], surface: Callable[[], str | None]) -> NodePhysics:
        """Return a node's physics and log its faults. `surface` is called if the tag names no surface."""
        extras = [_without_game_values(place.extras) for place in places]
        template, changes = _split_measures(extras[0])
        physics, issues = self._parse([template, *extras[1:]])
        if changes and not physics.collider:  # Placeholders may be to blame, and no message may quote them.
            physics, issues = self._parse(extras)
            changes = {}
        for issue in issues:
            number, slash, rest = issue.pointer.partition("/")
            pointer = places[int(number)].pointer + slash + rest
            message = f"node {name!r}{issue.message}"
            self._log.issues.append(Issue(issue.severity, issue.code, pointer, message))
        collider, body, limit, collision_only = physics
        if not collider:
            return physics
        if body:
            body = self._intern(body, {"mass": changes.pop("mass", body.mass)})
        if collider.surface is None:
            changes["surface"] = surface()
        return NodePhysics(self._intern(collider, changes), body, limit, collision_only)

    def _parse(self, extras: list[Any]) -> tuple[NodePhysics, list[Issue]]:
        if (key := repr(extras)) not in self._parsed:
            finder = Finder(is_physics_key)
            self._parsed[key] = _read_tags(finder, extras), finder.issues
        return self._parsed[key]

    def _intern(self, base: _Component, changes: _Fields) -> _Component:
        """Return the file's one copy of `base` with `changes`, since the simulation caches by identity."""
        if (key := (id(base), repr(changes))) not in self._variants:
            made: _Component = base._with(**changes)
            self._variants[key] = self._components.setdefault(repr([*vars(made).values()]), made)
        component: _Component = self._variants[key]
        return component


def read_surface(extras: Any) -> str | None:
    """Return the surface that an object's extras name, if any."""
    for key, value in extras.items() if isinstance(extras, Mapping) else ():
        if fold(key) == "surface" and isinstance(value, str) and value.strip():
            return value.strip()
    return None


def _without_game_values(extras: Any) -> Any:
    """Return a copy with None for the values of non-physics keys, so that an id is no cache miss."""
    if not isinstance(extras, dict):
        return extras
    return {key: item if fold(key) in _KNOWN or block_of(key)[0] else None for key, item in extras.items()}


def _split_measures(extras: Any) -> tuple[Any, _Fields]:
    """Return extras with placeholders for the plainly valid sizes and mass in `physics`, and those values.

    Tags that differ only in size or mass then parse alike. A placeholder contradicts any alias of its key.
    """
    tag = extras.get(PHYSICS) if isinstance(extras, dict) else None
    if not isinstance(tag, dict):
        return extras, {}
    template = dict(tag)
    measures: _Fields = {}
    for key, value in tag.items():
        if key in ("radius", "height", "mass") and _is_above(0, value):
            template[key] = _PLACEHOLDER
            measures[key] = float(value)
        elif key in ("size", "center") and isinstance(value, list) and len(value) == 3:
            least = 0 if key == "size" else -values.LARGEST
            x, y, z = value
            if _is_above(least, x) and _is_above(least, y) and _is_above(least, z):
                template[key] = [_PLACEHOLDER] * 3
                measures[key] = float(x), float(y), float(z)
    return extras | {PHYSICS: template}, measures


def _is_above(least: float, value: Any) -> bool:
    return type(value) in (int, float) and least < value < values.LARGEST


def is_physics_key(key: str, value: Any) -> bool:
    """Return whether a flat key's suffix, or a "constraint" with this `value`, is meant for physics.

    `mass`, from `physics_mass`, is. `enabled` and `"constraint": "at night"` are the game's own.
    """
    if key != "constraint":
        return fold(key).startswith(("jointlimit", "constraint", "collider")) or any(near_misses(key, _KNOWN))
    if not isinstance(value, str) or "type" in value.lower():
        return True
    return value in _JOINTS or any(near_misses(value, _JOINTS.options))


def _read_tags(finder: Finder, places: list[Any]) -> NodePhysics:
    """Read the tags in a list of extras. Earlier extras win each key, and shapes are never merged.

    The pointer of each issue begins with an index into `places`, for the caller to replace.
    """
    searched = [finder.find(extras, str(index)) for index, extras in enumerate(places)]
    present = [kind for kind in KEYS_INSIDE if any(kind in blocks for blocks, _ in searched)]
    found: dict[str, tuple[_Fields, str]] = {}
    for kind, (blocks, beside) in product(present, searched):
        block = blocks.get(kind, Block([], "", False))
        entries = block.entries + claim_beside(finder, kind, block, beside)
        fields = read_fields(finder, kind, entries, KEYS_INSIDE[kind])
        earlier, pointer = found.get(kind, ({}, ""))
        if {"type", "shape", "parts"} & earlier.keys():
            fields = {field: value for field, value in fields.items() if field in _BODY_FIELDS}
        found[kind] = fields | earlier, pointer or block.pointer

    physics: _Fields = {}
    for kind, (fields, pointer) in found.items():
        make = _make_limit if kind == LIMIT else _make_body
        try:
            physics |= {} if kind in finder.broken else make(finder, fields, pointer)
        except ValueError as error:
            finder.drop(kind, pointer, str(error))
    return NodePhysics(**physics)


def claim_beside(finder: Finder, kind: str, block: Block, beside: list[Entry]) -> list[Entry]:
    """Remove from `beside`, and return, the entries that belong to a tag although they are outside it."""
    keys = (_KEYS_BESIDE_BARE_TYPE if block.loose else _KEYS_BESIDE_OBJECT)[kind]
    inside = {keys.spellings.get(fold(entry.key)) for entry in block.entries} - {None}
    claimed = []
    for entry in beside:
        word = fold(entry.key)
        if word in _GAME_KEYS or (key := keys.spellings.get(word)) in inside:
            continue
        if key and values.reads(keys[key].read, entry.value):
            claimed.append(entry)
        elif key:
            message = f"{entry.key!r} is {entry.value!r}, which physics cannot use, so it is left to the game"
            finder.ignore(entry.pointer, message, harmless=word in _AMBIGUOUS_KEYS)
        elif block.loose and word not in _KNOWN:
            for near in near_misses(entry.key, [key for key in keys if key not in _GAME_KEYS]):
                finder.ignore(entry.pointer, f"{entry.key!r} is not read. Did you mean {near!r}?")
    beside[:] = [entry for entry in beside if entry not in claimed]
    return claimed


def read_fields(finder: Finder, kind: str, entries: Iterable[Entry], keys: _Keys) -> _Fields:
    """Read a tag's entries by the table `keys`, and report each entry that is unknown or wrong."""
    fields: _Fields = {}
    for key, value, pointer in entries:
        if not (name := keys.spellings.get(fold(key))):
            if fold(key) != "parentbone":  # Some files have it in `physics` too, for the nearest ancestor.
                hint = suggest("mass" if fold(key) == "weight" else key.strip(), keys)
                finder.ignore(pointer, f"{key!r} is ignored. {hint}")
            continue
        if name == "type" and (ticked := as_flag(value)) is not None:
            if ticked:  # The shape is in another key.
                continue
            value = "none"
        if name == "type" and "motion" in keys and value in _MOTIONS:  # as in "physics": "static"
            name = "motion"
        field, read, _ = keys[name]
        try:
            result = read(value)
        except ValueError as error:
            hint = " With a 'to', a constraint has more types." * ((kind, name) == (LIMIT, "type"))
            finder.drop(kind, pointer, f"{key!r} is {value!r}, which {error}{hint}")
            continue
        for group in result if result and field in ("groups", "mask") else ():
            if fold(group) not in USUAL_GROUPS and (near := near_misses(group, USUAL_GROUPS)):
                finder.ignore(pointer, f"there may be no group {group!r}. Did you mean {near[0]!r}?")
        if fields.setdefault(field, result) != result:
            finder.drop(kind, pointer, f"{key!r} is {value!r}, which contradicts another key")
    return fields


def _make_body(finder: Finder, fields: _Fields, pointer: str) -> _Fields:
    """Return the `NodePhysics` fields that a `physics` tag sets."""
    mass = fields.pop("mass", 0)
    motion = fields.pop("motion", None)
    visible = fields.pop("visible", True)
    tuning = {field: fields.pop(field) for field in _TUNING_KEYS if field in fields}
    if "parts" in fields:
        if not isinstance(fields["parts"], list):
            raise ValueError("'parts' must be a list of shapes")
        parts = [_make_part(finder, part, pointer_to(pointer, at)) for at, part in enumerate(fields["parts"])]
        mass = mass or sum(part_mass for _, part_mass in parts)
        fields = {"shape": "compound", **fields, "parts": [part for part, _ in parts]}
    if fields.get("shape") == "none" or PHYSICS in finder.broken:
        return {}
    physics: _Fields = {"collider": _make_collider(fields), "collision_only": not visible}
    if mass or motion:
        physics["rigid_body"] = RigidBody(motion or "dynamic", mass=mass or None, **tuning)
    elif tuning:  # Tuning does not make a body dynamic, but a bone needs it for its ragdoll.
        physics["rigid_body"] = RigidBody("static", **tuning)._with(_motion_is_open=True)
    return physics


def _make_part(finder: Finder, part: Any, pointer: str) -> tuple[Collider, float]:
    """Return one part of a compound shape, and its mass in kilograms."""
    part = values.unpacked(part)
    entries = entries_of(part if isinstance(part, Mapping) else {"type": part}, pointer)
    fields = read_fields(finder, PHYSICS, entries, _PART_KEYS)
    if (mass := fields.pop("mass", 0)) < 0:
        raise ValueError(f"a part's mass cannot be {mass:g}")
    return Collider("convex") if PHYSICS in finder.broken else _make_collider(fields), mass


def _make_collider(fields: _Fields) -> Collider:
    if "shape" not in fields:
        raise ValueError("there is no 'type', such as 'capsule' or 'box'")
    return Collider(**fields)


def _make_limit(finder: Finder, fields: _Fields, pointer: str) -> _Fields:
    """Return the `NodePhysics` fields that a `joint_limit` tag sets."""
    if "type" not in fields:
        raise ValueError("there is no 'type': 'hinge' or 'ball_socket'")
    for angle in UNUSED_ANGLES.get(fields["type"], ()):
        if fields.pop(angle, None) is not None:
            finder.ignore(pointer, f"a {fields['type']} has no {angle}; it is ignored")
    return {} if fields["type"] == "none" else {"joint_limit": JointLimit(**fields)}
