"""Reads colliders, bodies and joint limits from extras. docs/physics.md lists the keys."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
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


class _Keys(dict[str, tuple[str, Callable[[Any], Any], str]]):
    """By the documented spelling of each key: the field that it sets, its reader, and its other spellings."""

    @cached_property
    def spellings(self) -> dict[str, str]:
        """The documented spelling of each folded one."""
        return {fold(one): key for key, (_, _, others) in self.items() for one in (key, *others.split())}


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


def _angular_damping(value: Any) -> float | None:
    return None if value is None else values.number(value)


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
_MOTIONS = {"static": ("passive", "fixed"), "kinematic": ("animated",), "dynamic": ("active",)}
_MOTION_WORDS = {word for motion, others in _MOTIONS.items() for word in (motion, *others)}
_motion = values.word(_MOTIONS)
_joint = values.word(
    {"hinge": ("revolute",), "none": ()}
    | {"ball_socket": ("ball", "ball_and_socket", "spherical", "cone", "cone_twist", "point")}
)
_SHAPE_KEYS = _Keys(
    {
        "type": ("shape", _shape, "shape collider"),
        "radius": ("radius", values.number, ""),
        "height": ("height", values.number, ""),
        "half_height": ("height", lambda value: 2 * values.number(value), ""),
        "size": ("size", values.extents, ""),
        "half_extents": (
            "size",
            lambda value: tuple(2 * x for x in values.extents(value)),
            "box_half_extents",
        ),
        "center": ("center", values.vector, "centre offset"),
        "axis": ("axis", values.direction, ""),
    }
)
_BODY_KEYS = _Keys(
    {
        "mass": ("mass", values.kilograms, ""),
        "friction": ("friction", values.number, ""),
        "restitution": ("restitution", values.number, "bounciness"),
        "trigger": ("trigger", values.flag, "is_trigger"),
        "group": ("groups", values.names, "groups collision_group collision_groups"),
        "mask": ("mask", _mask, "collision_mask"),
    }
)
# Beside a tag that is not an object, these are its own.
_LOOSE_KEYS = _Keys(
    {
        **_SHAPE_KEYS,
        **_BODY_KEYS,
        "motion": ("motion", _motion, ""),
        "visible": ("visible", values.flag, ""),
        "invisible": ("visible", lambda value: not values.flag(value), "hidden collision_only"),
        "surface": ("surface", values.name, ""),
        "parts": ("parts", values.unpacked, "shapes"),
    }
)
# These are read only inside a tag. Beside one, and as `physics_gravity_factor`, they are the game's.
_INNER_KEYS = _Keys(
    {
        "linear_damping": ("linear_damping", values.number, ""),
        "angular_damping": ("angular_damping", _angular_damping, ""),
        "gravity_factor": ("gravity_factor", values.number, ""),
    }
)
_PHYSICS_KEYS = _Keys(_LOOSE_KEYS | _INNER_KEYS)
_LIMIT_KEYS = _Keys(
    {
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
)
_PART_KEYS = _Keys({**_SHAPE_KEYS, "mass": _BODY_KEYS["mass"]})
_NO_KEYS = _Keys()
_STAND_IN = 1.2345678987654321e-30  # a valid measure that no file has
_KNOWN = _LOOSE_KEYS.spellings | _LIMIT_KEYS.spellings
_BODY_FIELDS = {field for field, _, _ in _BODY_KEYS.values()} | {"motion", "visible", *_INNER_KEYS}
# Words that games use too. Beside a block the first are never read, and the others only if they make sense.
_COMMON = {"type", "parent", "parts", "surface", "group", "groups", "mask", "weight"}
_TWO_EDGED = {"trigger", "size", "offset", "shape", "motion", "visible", "hidden", "height"}


class PhysicsReader:
    """Reads the physics of one file's nodes. Like tags are read once, and equal ones share components."""

    def __init__(self, log: IssueLog) -> None:
        self._log = log
        # Both are by `repr`, since 1, 1.0 and true are equal in Python but do not read alike.
        self._readings: dict[str, tuple[NodePhysics, list[Issue]]] = {}
        self._components: dict[str, Any] = {}
        self._variants: dict[tuple[int, str], Any] = {}  # by the `id` of a reading's component, and changes

    def read(self, name: str, places: list[Place], surface: Callable[[], str | None]) -> NodePhysics:
        """`surface` gives the node's, for a collider whose tag names none."""
        extras = [_readable(place.extras) for place in places]
        template, own = _without_measures(extras[0])
        physics, issues = self._reading([template, *extras[1:]])
        if own and not physics.collider:  # The stand-ins may be to blame, and messages must not quote them.
            physics, issues = self._reading(extras)
            own = {}
        for issue in issues:
            number, slash, rest = issue.pointer.partition("/")
            pointer = places[int(number)].pointer + slash + rest
            message = f"node {name!r}{issue.message}"
            self._log.issues.append(Issue(issue.severity, issue.code, pointer, message))
        collider, body, limit, collision_only = physics
        if not collider:
            return physics
        if body:
            body = self._shared(body, {"mass": own.pop("mass", body.mass)})
        if collider.surface is None:
            own["surface"] = surface()
        return NodePhysics(self._shared(collider, own), body, limit, collision_only)

    def _reading(self, extras: list[Any]) -> tuple[NodePhysics, list[Issue]]:
        if (key := repr(extras)) not in self._readings:
            finder = Finder(_is_ours)
            self._readings[key] = _read_tags(finder, extras), finder.issues
        return self._readings[key]

    def _shared(self, like: _Component, changes: dict[str, Any]) -> _Component:
        """The file's one component with these values, since the simulation caches by identity."""
        if (key := (id(like), repr(changes))) not in self._variants:
            made: _Component = like._with(**changes)
            self._variants[key] = self._components.setdefault(repr([*vars(made).values()]), made)
        component: _Component = self._variants[key]
        return component


def _readable(extras: Any) -> Any:
    """Extras without the values of the game's own keys, such as an id, which may differ on every node."""
    if not isinstance(extras, dict):
        return extras
    return {key: value if fold(key) in _KNOWN or block_of(key)[0] else None for key, value in extras.items()}


def _without_measures(extras: Any) -> tuple[Any, dict[str, Any]]:
    """Extras with stand-ins for the plainly valid measures of their `physics` object, and those measures.

    Tags that differ only in size or mass then read alike. A stand-in contradicts any other key for its field.
    """
    tag = extras.get(PHYSICS) if isinstance(extras, dict) else None
    if not isinstance(tag, dict):
        return extras, {}
    template = dict(tag)
    measures: dict[str, Any] = {}
    for key, value in tag.items():
        if key in ("radius", "height", "mass") and _is_above(0, value):
            template[key] = _STAND_IN
            measures[key] = float(value)
        elif key in ("size", "center") and isinstance(value, list) and len(value) == 3:
            least = 0 if key == "size" else -values.LARGEST
            x, y, z = value
            if _is_above(least, x) and _is_above(least, y) and _is_above(least, z):
                template[key] = [_STAND_IN] * 3
                measures[key] = float(x), float(y), float(z)
    return extras | {PHYSICS: template}, measures


def _is_above(least: float, value: Any) -> bool:
    return type(value) in (int, float) and least < value < values.LARGEST


def _read_tags(finder: Finder, places: list[Any]) -> NodePhysics:
    """Each key is from the first of the extras in `places` to have it, and a shape's keys all from one.

    The pointers of the issues begin with the number of a place, where its own pointer belongs.
    """
    found: dict[str, tuple[dict[str, Any], str]] = {}
    searched = [finder.find(extras, str(number)) for number, extras in enumerate(places)]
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
                physics = _make_body(finder, given, pointer)._replace(joint_limit=physics.joint_limit)
        except ValueError as error:
            finder.drop(kind, pointer, str(error))
    return physics


def read_surface(extras: Any) -> str | None:
    for key, value in extras.items() if isinstance(extras, Mapping) else ():
        if fold(key) == "surface" and isinstance(value, str) and value.strip():
            return value.strip()
    return None


def _is_ours(key: str, value: Any) -> bool:
    """Tells our keys from a game's own, such as `physics_enabled` or `"constraint": "at night"`."""
    if key != "constraint":
        return fold(key).startswith(("jointlimit", "constraint", "collider")) or bool(
            near_misses(key, _KNOWN)
        )
    words = ["hinge", "ball_socket", "none"]
    return (
        not isinstance(value, str)
        or "type" in value.lower()
        or values.reads(_joint, value)
        or bool(near_misses(value, words))
    )


def _claim(finder: Finder, block: Block, keys: _Keys, beside: list[Entry]) -> list[Entry]:
    """Takes the keys beside a block that are its own: not common words, nor values of another kind."""
    if not beside:
        return []
    if keys is _PHYSICS_KEYS:
        keys = _LOOSE_KEYS if block.loose else _BODY_KEYS
    elif not block.loose:
        keys = _NO_KEYS
    spellings = keys.spellings
    claimed = []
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
        elif block.loose and word not in _KNOWN:
            for near in near_misses(entry.key, [key for key in keys if key not in _COMMON]):
                finder.ignore(entry.pointer, f"{entry.key!r} is not read. Did you mean {near!r}?")
    beside[:] = [entry for entry in beside if entry not in claimed]
    return claimed


def _read(finder: Finder, kind: str, entries: Iterable[Entry], keys: _Keys) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for key, value, pointer in entries:
        if (documented := keys.spellings.get(fold(key))) is None:
            if fold(key) != "parentbone":  # The tutorial has it here too, for the nearest ancestor.
                meant = suggest("mass" if fold(key) == "weight" else key.strip(), keys)
                finder.ignore(pointer, f"{key!r} is ignored. {meant}")
            continue
        field, convert, _ = keys[documented]
        if (
            field == "shape" and isinstance(value, str) and fold(value) in _MOTION_WORDS
        ):  # "physics": "static"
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
            for near in () if fold(name) in USUAL_GROUPS else near_misses(name, USUAL_GROUPS):
                finder.ignore(pointer, f"there may be no group {name!r}. Did you mean {near!r}?")
        if given.setdefault(field, meaning) != meaning:
            finder.drop(kind, pointer, f"{key!r} is {value!r}, which contradicts another key")
    return given


def _make_body(finder: Finder, given: dict[str, Any], pointer: str) -> NodePhysics:
    mass = given.pop("mass", 0)
    motion = given.pop("motion", None)
    visible = given.pop("visible", True)
    tuning = {field: given.pop(field) for field in _INNER_KEYS if field in given}
    if "parts" in given:
        if not isinstance(given["parts"], list):
            raise ValueError("'parts' must be a list of shapes")
        parts = [_make_part(finder, part, pointer_to(pointer, at)) for at, part in enumerate(given["parts"])]
        mass = mass or sum(part_mass for _, part_mass in parts)
        given = {"shape": "compound", **given, "parts": [part for part, _ in parts]}
    if given.get("shape") == "none" or PHYSICS in finder.broken:
        return NodePhysics()
    collider = Collider(**_with_shape(given))
    body = None
    if mass or motion:
        body = RigidBody(motion or "dynamic", mass=mass or None, **tuning)
    elif tuning:  # It does not make a body dynamic, but a bone needs it for its ragdoll.
        body = RigidBody("static", **tuning)._with(_motion_is_open=True)
    return NodePhysics(collider, body, collision_only=not visible)


def _make_part(finder: Finder, part: Any, pointer: str) -> tuple[Collider, float]:
    part = values.unpacked(part)
    entries = entries_of(part if isinstance(part, Mapping) else {"type": part}, pointer)
    given = _read(finder, PHYSICS, entries, _PART_KEYS)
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
