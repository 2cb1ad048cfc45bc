"""The parts of a body, and what hangs from what."""

from collections.abc import Sequence

SIDES = ("l", "r")
TRUNK = ("hips", "spine", "mid_spine", "chest", "neck", "head")
LEG = ("thigh", "shin", "foot", "toes")
ARM = ("upper_arm", "forearm", "hand")
FINGERS = ("thumb", "index", "middle", "ring", "little")
ESSENTIAL = ("hips", "thigh_l", "thigh_r", "upper_arm_l", "upper_arm_r")


def _parent_roles() -> dict[str, str]:
    chains = [["root", *TRUNK], ["head", "jaw"]]
    for side in SIDES:
        limbs = [["hips", *LEG], ["chest", "shoulder", *ARM], ["head", "eye"]]
        limbs += [[f"hand_{side}", *(f"{finger}_{part}" for part in (1, 2, 3))] for finger in FINGERS]
        chains += [[top, *(f"{role}_{side}" for role in rest)] for top, *rest in limbs]
    return {role: parent for chain in chains for role, parent in zip(chain[1:], chain, strict=False)}


PARENT_ROLES = _parent_roles()  # Where a skeleton lacks one, the next one up stands in.
ROLES = ("root", *PARENT_ROLES)


def other_side(role: str) -> str:
    """Return a role's mirror image, which for the trunk is itself."""
    return role[:-1] + {"l": "r", "r": "l"}[role[-1]] if role[-2:] in ("_l", "_r") else role


def spine_roles(bones: Sequence[int]) -> dict[str, int]:
    """Return the roles of the bones between the hips and the neck, which are given from the bottom up."""
    places = ("chest", 1, -1), ("spine", 2, 0), ("mid_spine", 3, len(bones) // 2)
    return {role: bones[index] for role, fewest, index in places if len(bones) >= fewest}
