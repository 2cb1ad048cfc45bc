"""`ecs-gltf view`: one model on a ground, with keys for its clips and debug views."""

import math
import sys
import textwrap
import time
from collections.abc import Iterator
from functools import partial

import esper
import numpy as np

import ecs_gltf as eg
from ecs_gltf.app.controls import PANEL, Controls
from ecs_gltf.app.ground import chequered
from ecs_gltf.asset.animation.clip import find_clip

_KEYS = [
    "Drag, wheel\tOrbit, zoom (Shift pans)",
    "Up, Down\tChoose a clip",
    "Space\tPlay or pause",
    "Left, Right\tScrub (or drag with the right button)",
    "R\tDrop as a ragdoll, and stand up",
    "F\tFrame the model",
    "G\tGround",
    "W\tSkin weights (< and > choose the joint)",
]
_LISTED = 12  # clips at a time
_SCRUB = 1 / 30  # seconds for a tap of a key
_BAR = 30  # characters
_LONGEST_NOTE = 100  # characters


_play_in_place = partial(eg.AnimationPlayer.play, loop=True, root_motion=False)


class Viewer(esper.Processor):
    """A system that spawns a model on a ground, and frames it with a new orbit camera.

    It loops `clip`, paused at `time` seconds if that is given. With no `clip`, it shows the rest pose.
    """

    def __init__(
        self, world: eg.World, prefab: eg.Prefab, clip: str | int | None, time: float | None
    ) -> None:
        self._world = world
        self._prefab = prefab
        self._root = world.spawn(prefab)
        self._player = esper.try_component(self._root, eg.AnimationPlayer)
        self._clip = -1  # -1 is the rest pose
        self._joint = -1  # whose skin weights are shown, or -1 before any are
        self._note = ""
        self._status = eg.Text(size=14, background=PANEL)
        if clip is not None:
            self._start(clip, time)
        world.step(0)

        self._floor = eg.Appearance()
        self._ground = 0
        self._orbit = world.view.camera = esper.create_entity(eg.OrbitCamera(), eg.Name("orbit"))
        self._frame()

    def add_controls(self) -> None:
        """Add the keys, the on-screen text and hot reloading, which only a window needs."""
        self._controls = Controls(self._world, _KEYS, self._cameras())
        esper.create_entity(self._status)
        self._world.add_system(self)
        self._world.add_system(self._controls)
        self._world.watch(self._prefab, self._reloaded)

    def _cameras(self) -> list[int]:
        return [self._orbit, *(entity for entity, _ in sorted(esper.get_component(eg.Camera)))]

    def _reloaded(self, error: eg.AssetError | None) -> None:
        issues = error.issues if error else self._prefab.report.issues
        for issue in issues:
            print(f"{issue.severity}: {issue}", file=sys.stderr)
        if error:
            self._note = f"The old version is kept: {textwrap.shorten(str(issues[0]), _LONGEST_NOTE)}"
            return
        self._note = f"Reloaded at {time.strftime('%X')}" + f", with {len(issues)} issues" * bool(issues)
        self._controls.cameras = self._cameras()
        self._player = player = esper.try_component(self._root, eg.AnimationPlayer)
        playing = player.clip if player else None
        self._world.debug.weights = None
        self._clip = find_clip(player.clips, playing, "") if player and playing is not None else -1

    def process(self, dt: float) -> None:
        keys = self._world.input
        if keys.pressed("f"):
            self._frame()
        if keys.pressed("r"):
            self._toggle_ragdoll()
        self._floor.visible ^= keys.pressed("g")
        if self._player:
            self._control_playback(self._player, dt)
        self._control_weights_view()
        self._status.text = "\n".join(self._describe())

    def _start(self, clip: str | int, time: float | None) -> None:
        if self._player is None:
            raise KeyError(f"{self._prefab.asset.source} has no clips")
        clips = self._player.clips
        if isinstance(clip, str) and clip.isdecimal() and all(other.name != clip for other in clips):
            clip = int(clip)
        # A time beyond a clip's end shows its last pose.
        _play_in_place(self._player, clip, loop=time is None, start=time)
        self._clip = find_clip(clips, clip, "")
        if time is not None:
            _play_in_place(self._player, clip, start=self._player.time)
            self._player.pause()

    def _control_playback(self, player: eg.AnimationPlayer, dt: float) -> None:
        keys = self._world.input
        if turn := keys.pressed("down") - keys.pressed("up"):
            self._clip = (self._clip + 1 + turn) % (len(player.clips) + 1) - 1
            if self._clip < 0:
                player.stop()
            else:
                _play_in_place(player, self._clip, fade=0.15)
        if self._clip < 0:
            return
        if keys.pressed("space"):
            if player.paused:
                player.resume()
            else:
                player.pause()
        taps = keys.pressed("right") - keys.pressed("left")
        scrub = taps * _SCRUB if taps else keys.axis("left", "right") * dt / 2
        scrub += keys.dragged("mouse_right")[0] / self._world.view.size[0] * 2 * player.duration
        if scrub:
            clip = player.clips[self._clip]
            _play_in_place(player, self._clip, start=min(max(player.time + scrub, clip.start), clip.end))
            player.pause()

    def _control_weights_view(self) -> None:
        keys = self._world.input
        if keys.pressed("w") or keys.pressed(",") or keys.pressed("."):
            joints = [entity for entity, _ in sorted(esper.get_component(eg.Joint))]
            showing = bool(joints) and (self._world.debug.weights is None or not keys.pressed("w"))
            self._joint = (max(self._joint, 0) + keys.pressed(".") - keys.pressed(",")) % max(len(joints), 1)
            self._world.debug.weights = joints[self._joint] if showing else None
            self._note = "" if joints else "It has no skin."

    def _toggle_ragdoll(self) -> None:
        ragdoll = esper.try_component(self._root, eg.Ragdoll)
        root = self._world.get(self._root, eg.Transform)
        if ragdoll is None:
            self._note = "It has no skin, and so no ragdoll."
        elif ragdoll.active:
            ragdoll.deactivate(fade=0.5)
        else:
            root.position = root.position + np.multiply((0, 0.25, 0), self._bounds().size)
            floor = self._world.find(self._ground, "plane")
            esper.add_component(floor, self._solid_plane.asset.nodes[0].collider)
            ragdoll.activate()

    def _frame(self) -> None:
        """Frame the model with the orbit camera, and put a ground of a suitable size under it."""
        world = self._world
        box = self._bounds()
        size = float(np.linalg.norm(box.size.astype(np.float64))) or 1.0
        world.view.camera = self._orbit
        world.view.frame(box)
        world.environment.fog = 30 * size
        if self._ground:
            world.despawn(self._ground)
        # Solid only once anything can land on it, since that starts the physics engine.
        solid = any(
            node.rigid_body and node.rigid_body.motion == "dynamic" for node in self._prefab.asset.nodes
        )
        material = chequered((0.24, 0.235, 0.22), 10 ** round(math.log10(size / 4)))
        plane = eg.shapes.plane(100 * size, material=material, solid=solid)
        self._solid_plane = eg.shapes.plane(100 * size, material=material, solid=True)
        self._floor = eg.Appearance(visible=self._floor.visible)
        x, _, z = box.center.tolist()
        self._ground = world.spawn(plane, self._floor, position=(x, box.min[1] - size / 1000, z))

    def _bounds(self) -> eg.Bounds:
        """Return the world-space bounds of the model's posed vertices, or if it has none, of its nodes."""
        world = self._world
        nodes = [self._root]
        for node in nodes:
            nodes += world.get(node, eg.Transform).children
        meshes = [(node, mesh) for node in nodes if (mesh := esper.try_component(node, eg.Mesh))]
        parts = [
            world.vertices(node, index) for node, mesh in meshes for index in range(len(mesh.primitives))
        ]
        points = np.concatenate([np.zeros((0, 3), np.float32), *parts])
        points = points[np.isfinite(points).all(axis=1)]
        points = points if len(points) else np.nan_to_num(world.transforms.read(nodes, "world_position"))
        return eg.Bounds(points.min(axis=0), points.max(axis=0))

    def _describe(self) -> Iterator[str]:
        player = self._player
        joint = self._world.debug.weights
        if player:
            first = max(min(self._clip - _LISTED // 2, len(player.clips) - _LISTED), -1)
            for index in range(first, min(first + _LISTED + 1, len(player.clips))):
                name = f"{index}  {player.clips[index].name}" if index >= 0 else "Rest pose"
                yield f"{'>' * (index == self._clip)}\t{name}"
        if player and self._clip >= 0:
            clip = player.clips[self._clip]
            done = round(_BAR * (player.time - clip.start) / (clip.duration or 1))
            yield f"\t{'|' * done}{'.' * (_BAR - done)}"
            yield f"\t{player.time:.2f} of {clip.end:.2f} s{', paused' * player.paused}"
        if joint is not None:
            yield f"Weights of {self._world.get(joint, eg.Joint).name or f'joint {self._joint}'}"
        if self._note:
            yield self._note
