"""One body in the names of several tools, with any proportions, bone axes and rest pose."""

import numpy as np

import ecs_gltf as eg
from tests.support import matrix, prefab, turn

# Each part's parent, and its offset from that in a T pose. Those with no side stand first.
TRUNK = {
    "hips": (None, (0, 0, 0)),
    "spine": ("hips", (0, 0.1, 0)),
    "chest": ("spine", (0, 0.2, 0)),
    "neck": ("chest", (0, 0.2, 0)),
    "head": ("neck", (0, 0.1, 0)),
}
LIMBS = {
    "shoulder": ("chest", (0.05, 0.15, 0)),
    "upper_arm": ("shoulder", (0.12, 0, 0)),
    "forearm": ("upper_arm", (0.3, 0, 0)),
    "hand": ("forearm", (0.25, 0, 0)),
    "finger": ("hand", (0.1, 0, 0)),
    "thigh": ("hips", (0.1, 0, 0)),
    "shin": ("thigh", (0, -0.45, 0)),
    "foot": ("shin", (0, -0.45, 0)),
    "toes": ("foot", (0, 0, 0.15)),
}
NAMES = {
    "mixamo": "mixamorig:Hips mixamorig:Spine mixamorig:Spine2 mixamorig:Neck mixamorig:Head "
    + " ".join(
        f"mixamorig:{{Side}}{name}"
        for name in ["Shoulder", "Arm", "ForeArm", "Hand", "HandMiddle1", "UpLeg", "Leg", "Foot", "ToeBase"]
    ),
    "vroid": " ".join(f"J_Bip_C_{name}" for name in ["Hips", "Spine", "Chest", "Neck", "Head"])
    + "".join(
        f" J_Bip_{{S}}_{name}"
        for name in [
            "Shoulder",
            "UpperArm",
            "LowerArm",
            "Hand",
            "Middle1",
            "UpperLeg",
            "LowerLeg",
            "Foot",
            "ToeBase",
        ]
    ),
    "vrm": "hips spine upperChest neck head "
    + " ".join(
        f"{{side}}{name}"
        for name in [
            "Shoulder",
            "UpperArm",
            "LowerArm",
            "Hand",
            "MiddleProximal",
            "UpperLeg",
            "LowerLeg",
            "Foot",
            "Toes",
        ]
    ),
    "rigify": "DEF-spine DEF-spine.001 DEF-spine.003 DEF-spine.004 DEF-spine.006 "
    + " ".join(
        f"DEF-{name}.{{S}}"
        for name in [
            "shoulder",
            "upper_arm",
            "forearm",
            "hand",
            "f_middle.01",
            "thigh",
            "shin",
            "foot",
            "toe",
        ]
    ),
    "unreal": "pelvis spine_01 spine_03 neck_01 head "
    + " ".join(
        f"{name}_{{s}}"
        for name in ["clavicle", "upperarm", "lowerarm", "hand", "middle_01", "thigh", "calf", "foot", "ball"]
    ),
    "numbered": "b0 b1 b2 b3 b4 " + " ".join(f"c{number}{{s}}" for number in range(9)),
}
# What else those tools leave in a skeleton, and the part that each hangs from.
CLUTTER = {
    "mixamo": {"mixamorig:HeadTop_End": "head", "mixamorig:LeftToe_End": "toes_l"},
    "vroid": {"J_Sec_L_Bust1": "chest", "J_Adj_L_FaceEye": "head", "J_Sec_L_SkirtFront": "thigh_l"},
    "rigify": {
        "DEF-thigh.L.001": "thigh_l",
        "DEF-pelvis.L": "hips",
        "DEF-palm.01.L": "hand_l",
        "MCH-shin_ik.L": "hips",
        "hand_ik.L": "hips",
    },
    "unreal": {
        "thigh_twist_01_l": "thigh_l",
        "upperarm_twist_01_l": "upper_arm_l",
        "ik_foot_l": "hips",
        "ik_hand_gun": "hips",
    },
}


class Humanoid:
    """`legs` and `arms` stretch those. `droop` lowers the arms, in degrees. A `seed` gives bones any axes."""

    def __init__(self, style, *, legs=1, arms=1, droop=0, seed=None, unit=1):
        parts, names = dict(TRUNK), dict(zip([*TRUNK, *LIMBS], NAMES[style].split(), strict=True))
        for side, sign in (("left", 1), ("right", -1)):
            for part, (parent, offset) in LIMBS.items():
                offset = np.multiply(offset, (sign, 1, 1)) * (legs if part in ("shin", "foot") else 1)
                if part in ("forearm", "hand", "finger"):
                    offset = matrix(rotation=turn((0, 0, -sign), droop))[:3, :3] @ offset * arms
                parts[f"{part}_{side[0]}"] = parent if parent in TRUNK else f"{parent}_{side[0]}", offset
                names[f"{part}_{side[0]}"] = names[part].format(
                    side=side, Side=side.title(), s=side[0], S=side[0].upper()
                )
        for name, parent in CLUTTER.get(style, {}).items():
            parts[name], names[name] = (parent, (0, -0.01, 0)), name
        parts["hips"] = None, (0, 0.9 * legs + 0.05, 0)

        random, order = np.random.default_rng(seed), list(parts)
        frames, nodes = {None: np.eye(3)}, []
        for part, (parent, offset) in parts.items():
            rotation = turn(random.normal(size=3), 0 if seed is None else random.uniform(0, 360))
            frames[part] = frames[parent] @ matrix(rotation=rotation)[:3, :3]
            children = [order.index(other) for other in order if parts[other][0] == part]
            nodes.append(
                eg.Node(
                    names[part],
                    children=children,
                    position=frames[parent].T @ offset / unit,
                    rotation=rotation,
                )
            )
        self.names, self.frames = names, frames
        self.prefab = prefab([*nodes, eg.Node("Armature", children=[0], scale=(unit,) * 3)])
