"""The figure that the hero and the enemies share, and the hero's cloak."""

from dataclasses import replace

import numpy as np

import ecs_gltf as eg

WALK = 1.4  # m/s
RUN = 3.4
RISE = 1.3  # seconds
GAIT = eg.BlendSpace("speed", {"Idle": 0, "Walk": WALK, "Run": RUN})


def bend(bone: str, times: list[float], degrees: list[float]) -> eg.Channel:
    return eg.Channel(bone, "rotation", times, eg.quat.from_axis_angle((1, 0, 0), np.radians(degrees)))


def load_figure() -> eg.Prefab:
    """Return the mannequin, with footfalls and two additive clips that an animator would have made."""
    body = eg.load(eg.bundled.MANNEQUIN)
    gaits = [
        replace(clip, events=[(clip.duration * at, "step") for at in (0.25, 0.75)])
        for clip in map(body.clip, ("Walk", "Run"))
    ]
    swing = {"upper_arm_r": [0, 150, 55, 0], "forearm_r": [0, 60, 5, 0], "chest": [0, -12, 20, 0]}
    strike = [bend(bone, [0, 0.2, 0.32, 0.55], degrees) for bone, degrees in swing.items()]
    leg = {"thigh": 70, "shin": -125, "foot": 55}
    squat = {"chest": 30, "spine": 25} | {f"{bone}_{side}": leg[bone] for bone in leg for side in "lr"}
    times = [0, 0.01, 0.6, RISE]
    rise = [bend(bone, times, [0, degrees, degrees, 0]) for bone, degrees in squat.items()]
    rise.append(eg.Channel("root", "position", times, np.outer([0, 1, 1, 0], (0, -0.47, 0))))
    return body.with_clips(
        gaits, Strike=eg.Clip(strike, loop=False, events=[(0.3, "hit")]), Rise=eg.Clip(rise, loop=False)
    )


def make_cloak(links: int = 5, link: float = 0.2) -> eg.Prefab:
    """Return a strip of cloth on a chain of bones, which hangs from its origin."""
    rows = np.arange(links + 1).repeat(2)
    corners = np.column_stack([np.resize((-1, 1), len(rows)) * (0.18 + 0.025 * rows), -link * rows, 0 * rows])
    skinning = {
        "JOINTS_0": np.outer(np.minimum(rows, links - 1), (1, 0, 0, 0)),
        "WEIGHTS_0": np.tile((1.0, 0, 0, 0), (len(rows), 1)),
    }
    red = eg.Material(
        base_color=(0.35, 0.01, 0.02), metallic=0, sheen_color=(0.6, 0.2, 0.2), double_sided=True
    )
    cloth = eg.Primitive({"POSITION": corners, **skinning}, mode="triangle_strip", material=red)
    bones = [
        eg.Node(f"fold {n}", position=(0, -link * bool(n), 0), children=[n + 1] if n + 1 < links else [])
        for n in range(links)
    ]
    binds = np.tile(np.eye(4), (links, 1, 1))
    binds[:, 1, 3] = link * np.arange(links)
    nodes = [*bones, eg.Node("cloth", mesh=0, skin=0)]
    return eg.Prefab(
        eg.ModelAsset(nodes=nodes, meshes=[eg.MeshData([cloth])], skins=[eg.SkinData(range(links), binds)])
    )


def spawn_figure(world: eg.World, position: np.ndarray, *components: object) -> int:
    figure = world.spawn(FIGURE, *components, position=position)
    player = world.get(figure, eg.AnimationPlayer)
    player.play(GAIT, root_motion=False)
    player.add_layer("moves", additive=True)
    return figure


FIGURE = load_figure()
CLOAK = make_cloak()
