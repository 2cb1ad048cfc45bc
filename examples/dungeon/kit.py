"""The modular pieces, as one glTF file. Their colliders, joints, lamps and stats are all extras in it.

Each piece fills a tile of 2 m, and has its front towards +Z.
"""

from itertools import pairwise, product

import numpy as np
from components import Gate, Weapon
from modelling import GLOWING, Document, block

import ecs_gltf as eg

TILE = 2
PIT_DEPTH = 4
STONE = (0.3, 0.29, 0.3)
MORTAR = (0.06, 0.06, 0.06)
WOOD = (0.36, 0.2, 0.09)
IRON = (0.1, 0.1, 0.12)
STEEL = (0.7, 0.72, 0.78)
ROPE = (0.55, 0.45, 0.25)
FIRE = (1, 0.62, 0.32)


def masonry(kit: Document) -> None:
    flags = [block((0.96, 0.2, 0.96), (x, -0.1, z), STONE) for x, z in product((-0.5, 0.5), repeat=2)]
    bed = block((2, PIT_DEPTH, 2), (0, -PIT_DEPTH / 2 - 0.02, 0), STONE)
    solid = {"type": "box", "size": (2, PIT_DEPTH, 2), "center": (0, -PIT_DEPTH / 2, 0)}
    kit.piece("floor", kit.node("floor", kit.mesh(*flags, bed), physics=solid, surface="stone"))

    bricks = [block((1.94, 3 + PIT_DEPTH, 1.94), (0, (3 - PIT_DEPTH) / 2, 0), MORTAR)]
    for course in range(6):
        spans = [*pairwise((-1, -0.5, 0.5, 1) if course % 2 else (-1, 0, 1))]
        for (x0, x1), (z0, z1) in product(spans, repeat=2):
            centre = (x0 + x1) / 2, course / 2 + 0.27, (z0 + z1) / 2
            bricks.append(block((x1 - x0 - 0.03, 0.47, z1 - z0 - 0.03), centre, STONE))
    solid = {"type": "box", "size": (2, 3 + PIT_DEPTH, 2), "center": (0, (3 - PIT_DEPTH) / 2, 0)}
    kit.piece("wall", kit.node("wall", kit.mesh(*bricks), physics=solid, surface="stone"))

    treads = [kit.mesh(block((side, 0.18, side), (0, 0.09, 0), STONE)) for side in (3.2, 2.4, 1.6)]
    steps = [kit.node("step", mesh, (0, 0.18 * n, 0), physics="box") for n, mesh in enumerate(treads)]
    kit.piece("dais", kit.node("dais", children=steps, surface="stone"))

    melt = [block((1, 0.5, 1), (x, -0.25, z), (0.8, 0.13, 0.01)) for x, z in product((-0.5, 0.5), repeat=2)]
    at = 0, -PIT_DEPTH, 0
    lava = kit.node(
        "lava", kit.mesh(*melt, material=GLOWING), at, physics="box", nav_area={"walkable": False}
    )
    heat = kit.node("heat", at=at, physics={"type": "box", "size": (2, 2, 2), "trigger": True}, deadly=True)
    kit.piece("pit", lava, heat)


def fittings(kit: Document) -> None:
    bracket = block((0.06, 0.06, 0.4), (0, 1.9, -0.85), IRON), block((0.08, 0.5, 0.08), (0, 2, -0.65), WOOD)
    kit.piece(
        "torch", kit.node("torch", kit.mesh(*bracket)), kit.lamp((0, 2.4, -0.65), FIRE, 34, 12, flame=True)
    )

    bars = kit.mesh(*(block((0.07, 2.6, 0.07), (x, 1.3, -0.95), IRON) for x in np.linspace(-0.8, 0.8, 7)))
    scout = {"health": 10, "speed": 2.8, "weapon": {"damage": 1, "reach": 0.5}, "tint": (0.35, 0.8, 0.5)}
    brute = {"health": 30, "speed": 1.6, "weapon": {"damage": 3, "reach": 0.5}, "tint": (1.1, 0.3, 0.45)}
    kit.piece("scouts", kit.node("gate", bars, gate=scout))
    kit.piece("brutes", kit.node("gate", bars, gate=brute))
    kit.piece("start", kit.node("start", player_start=True))

    blade = block((0.07, 0.9, 0.015), (0, 0.55, 0), STEEL), block((0.26, 0.04, 0.04), (0, 0.1, 0), IRON)
    stats = {"damage": 12, "reach": 0.9}
    sword = kit.mesh(*blade, block((0.035, 0.2, 0.035), (0, 0, 0), WOOD))
    kit.piece("sword", kit.node("sword", sword, (0, 0.7, 0), weapon=stats, grab_here=True))

    crate = kit.mesh(block((0.7, 0.7, 0.7), (0, 0, 0), WOOD))
    kit.piece("crate", kit.node("crate", crate, (0, 0.35, 0), physics={"type": "box", "mass": 15}))


def joinery(kit: Document) -> None:
    boards = kit.mesh(*(block((0.29, 2.3, 0.08), (x, 0, 0), WOOD) for x in np.arange(0.15, 1.8, 0.3)))
    closer = {"position": 0, "stiffness": 12, "damping": 12}
    hinge = {"type": "hinge", "to": "world", "axis": "Y", "min": -88, "max": 88, "drive": closer}
    door = kit.node("door", boards, (-0.9, 1.2, 0), physics={"type": "box", "mass": 15}, constraint=hinge)
    kit.piece("door", door)

    board = kit.mesh(block((1.9, 0.25, 0.06), (0, 0, 0), WOOD))
    nailed = {
        "physics": {"type": "box", "mass": 8},
        "constraint": {"type": "fixed", "to": "world", "break_force": 2500},
    }
    kit.piece("barricade", *(kit.node("board", board, (0, y, 0), **nailed) for y in (0.85, 1.2, 1.55)))

    cords = [block((0.04, 0.04, 0.5), (x, 0.04, 0), ROPE) for x in (-0.8, 0.8)]
    plank = kit.mesh(block((1.8, 0.06, 0.42), (0, 0, 0), WOOD), *cords)
    heavy = {"type": "box", "size": (1.8, 0.06, 0.42), "center": (0, 0, 0), "mass": 12, "linear_damping": 1}
    planks = {f"plank {n}": (0, -0.03, n / 2 - 2.75) for n in range(12)}
    nodes = [kit.node(name, plank, at, physics=heavy, surface="wood") for name, at in planks.items()]
    for x in (-0.8, 0.8):
        ties = [(one, 0.21, other, (x, 0, -0.21)) for one, other in pairwise(planks)]
        ties += [("plank 0", -0.21, "world", (x, -0.03, -3)), ("plank 11", 0.21, "world", (x, -0.03, 3))]
        for body, edge, other, anchor in ties:
            rope = {"type": "rope", "body": body, "to": other, "to_anchor": anchor}
            nodes.append(kit.node("rope", at=(x, -0.03, planks[body][2] + edge), constraint=rope))
    kit.piece("bridge", *nodes, kit.lamp((0, -2.5, 0), (1, 0.3, 0.05), 60, 10))


def load_kit() -> eg.Prefab:
    kit = Document()
    for model in (masonry, fittings, joinery):
        model(kit)
    return eg.load(kit.export(), components={"gate": Gate, "weapon": Weapon}, strict=True)


def make_flame() -> eg.Prefab:
    down, across = np.mgrid[0:1:32j, -1:1:32j]
    alpha = np.clip(1 - np.hypot(across / (0.2 + down), 2 * down - 1), 0, 1)
    glow = eg.Texture(
        eg.TextureSource(pixels=(255 * np.dstack([*np.ones((3, 32, 32)), alpha])).astype(np.uint8))
    )
    fire = eg.Material(
        base_color=(9, 3, 0.6), base_color_texture=glow, unlit=True, alpha_mode="add", billboard="upright"
    )
    return eg.shapes.card((0.3, 0.5), material=fire)


KIT = load_kit()
FLAME = make_flame()
