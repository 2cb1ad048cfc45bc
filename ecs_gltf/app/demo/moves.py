"""The mannequin's state machine, and the two clips for getting up that its file lacks."""

from collections.abc import Sequence

import numpy as np

import ecs_gltf as eg

THROTTLE = 1.2  # m/s, which the Walk clip's stride suits
_BONES = (
    ["hips"],
    ["spine"],
    ["head"],
    ["upper_arm_l", "upper_arm_r"],
    ["forearm_l", "forearm_r"],
    *([f"{bone}_{side}"] for side in "lr" for bone in ("thigh", "shin", "foot")),
)
_ARMS_DOWN = {"upper_arm_l": -32, "upper_arm_r": 32}  # degrees about Z, from the A of the rest pose
# A key a row: seconds; the hips' height and forward offset; then the degrees forward of each of `_BONES`.
_FROM_FRONT = (
    (0.0, 0.17, 0.00, 88, 0, -20, -10, 145, 0, -5, -45, 0, -5, -45),
    (0.3, 0.33, -0.05, 85, 0, -25, 10, 115, 28, -42, -45, 28, -42, -45),
    (0.6, 0.52, -0.20, 80, 0, -25, 60, 45, 85, -105, -45, 85, -105, -45),
    (0.85, 0.56, -0.20, 62, 5, -20, 55, 40, 130, -140, 15, 62, -100, -40),
    (1.1, 0.55, -0.20, 35, 10, -15, 40, 70, 125, -100, 10, 35, -105, -20),
    (1.5, 0.89, -0.10, 25, 5, -10, 20, 40, 70, -62, 17, 22, -50, 10),
    (1.9, 0.98, 0.00, 0, 0, 0, 0, 12, 0, 0, 0, 0, 0, 0),
)
_FROM_BACK = (
    (0.0, 0.15, 0.00, -90, 0, 10, 0, 15, 0, -5, -20, 0, -5, -20),
    (0.3, 0.17, 0.00, -65, 20, 20, -40, 70, 50, -55, -40, 50, -55, -40),
    (0.6, 0.19, 0.00, -20, 20, 10, -40, 10, 115, -112, -23, 115, -112, -23),
    (1.1, 0.45, -0.05, 30, 20, -15, 90, 20, 128, -128, 25, 128, -128, 25),
    (1.5, 0.83, -0.05, 25, 5, -10, 40, 30, 68, -68, 25, 68, -68, 25),
    (1.9, 0.98, 0.00, 0, 0, 0, 0, 12, 0, 0, 0, 0, 0, 0),
)


def with_rising(mannequin: eg.Prefab) -> eg.Prefab:
    """Return the mannequin with its two getting-up clips, FromFront and FromBack."""
    return mannequin.with_clips(
        FromFront=_clip(mannequin, _FROM_FRONT), FromBack=_clip(mannequin, _FROM_BACK)
    )


def machine_for(mannequin: eg.Prefab) -> eg.StateMachine:
    """Return the state machine for a prefab that `with_rising` made."""
    return eg.StateMachine(
        mannequin,
        {
            "move": eg.BlendSpace("speed", {"Idle": 0, "Walk": THROTTLE}),
            "wave": eg.State("Wave", loop=False),
            "from_front": "FromFront",
            "from_back": "FromBack",
        },
        [
            eg.Transition("*", "from_back", "rise and face_up", fade=0),
            eg.Transition("*", "from_front", "rise", fade=0),
            eg.Transition("move", "wave", "arrive", fade=0.3),
            eg.Transition(["wave", "from_front", "from_back"], "move", at_end=True),
        ],
        parameters={"speed": 0, "face_up": False},
        triggers=["rise", "arrive"],
    )


def _clip(mannequin: eg.Prefab, keys: Sequence[Sequence[float]]) -> eg.Clip:
    times, heights, forward, *angles = np.transpose(keys)
    nodes = {node.name: node for node in mannequin.asset.nodes}
    channels = [eg.Channel("hips", "position", times, np.column_stack([0 * times, heights, forward]))]
    for names, degrees in zip(_BONES, angles, strict=True):
        for name in names:
            lowered = eg.quat.from_axis_angle((0, 0, 1), np.radians(_ARMS_DOWN.get(name, 0)))
            turns = eg.quat.multiply(lowered, eg.quat.from_axis_angle((1, 0, 0), np.radians(degrees)))
            channels.append(
                eg.Channel(name, "rotation", times, eg.quat.multiply(nodes[name].rotation, turns))
            )
    return eg.Clip(channels, loop=False)
