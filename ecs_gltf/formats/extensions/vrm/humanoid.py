"""VRM's names for the parts of a body."""

from collections.abc import Iterable

from ecs_gltf.asset.humanoid.roles import FINGERS
from ecs_gltf.formats.extensions.vrm.reading import named_items, node_of, skipping
from ecs_gltf.formats.gltf.handler import Context, Element

_TRUNK = {name: name for name in ("hips", "spine", "chest", "neck", "head", "jaw")}
_SIDED = {
    "Eye": "eye",
    "Shoulder": "shoulder",
    "UpperArm": "upper_arm",
    "LowerArm": "forearm",
    "Hand": "hand",
    "UpperLeg": "thigh",
    "LowerLeg": "shin",
    "Foot": "foot",
    "Toes": "toes",
}


def _roles(thumb: tuple[str, ...]) -> dict[str, str]:
    sided = dict(_SIDED)
    for finger in FINGERS:
        parts = thumb if finger == "thumb" else ("Proximal", "Intermediate", "Distal")
        sided |= {f"{finger.title()}{part}": f"{finger}_{number}" for number, part in enumerate(parts, 1)}
    sides = ("left", "right")
    return _TRUNK | {f"{side}{name}": f"{role}_{side[0]}" for side in sides for name, role in sided.items()}


ROLES_0 = _roles(("Proximal", "Intermediate", "Distal"))
ROLES_1 = _roles(("Metacarpal", "Proximal", "Distal"))


def state_humanoid(bones: Iterable[tuple[str, Element]], roles: dict[str, str], context: Context) -> None:
    """Give each bone that a file names its role. The "chest" role is for the one that carries the arms."""
    bones = list(bones)
    if any(name == "upperChest" for name, _ in bones):
        roles = roles | {"chest": "mid_spine", "upperChest": "chest"}
    for name, bone in bones:
        with skipping(f"the bone {name!r}", bone):
            if name not in roles:
                raise ValueError("a humanoid has no such bone")
            if (node := node_of(bone, context)) in context.humanoid.values():
                raise ValueError(f"node {node} is another bone already")
            context.humanoid[roles[name]] = node


def read_humanoid(extension: Element, context: Context) -> None:
    """Read the `humanoid` of an avatar of version 1, or of an animation."""
    with skipping("the humanoid", extension):
        bones = named_items(extension.child("humanoid"), "humanBones", "bone", lambda name, bone: bone)
        state_humanoid(bones.items(), ROLES_1, context)
