"""VRMC_vrm_animation: a `.vrma` file's clips, which are for any humanoid."""

from dataclasses import replace

import numpy as np

from ecs_gltf import quat
from ecs_gltf.asset.animation.clip import Channel, Clip
from ecs_gltf.asset.animation.properties import EXPRESSION
from ecs_gltf.formats.extensions.vrm.humanoid import read_humanoid
from ecs_gltf.formats.extensions.vrm.reading import keep_meta, named_items, node_of, skipping
from ecs_gltf.formats.gltf.handler import Context, Element, Handler


class VrmAnimation(Handler):
    """States the humanoid, and turns the keys of the nodes that stand for a face into facial channels."""

    extensions = ("VRMC_vrm_animation",)

    def __init__(self) -> None:
        self._expressions: dict[int, str] = {}  # by node
        self._gaze: int | None = None

    def on_root(self, source: Element, data: Element | None, context: Context) -> None:
        if data is None:
            return
        keep_meta(data, context)
        read_humanoid(data, context)
        with skipping("every expression", data):
            for key in ("custom", "preset"):
                nodes = named_items(
                    data.child("expressions"), key, "expression", lambda _, one: node_of(one, context)
                )
                self._expressions |= {node: name for name, node in nodes.items()}
        with skipping("the gaze", data):
            self._gaze = node_of(data.child("lookAt"), context) if "node" in data.child("lookAt") else None

    def on_animation(
        self, clip: Clip, source: Element, data: Element | None, context: Context
    ) -> Clip | None:
        if not self._expressions and self._gaze is None:
            return None
        return replace(clip, channels=[*map(self._converted, clip.channels)])

    def _converted(self, channel: Channel) -> Channel:
        width = channel.values.shape[1:]
        if channel.node in self._expressions and channel.target == "position" and width == (3,):
            return replace(
                channel, target=EXPRESSION + self._expressions[channel.node], values=channel.values[:, :1]
            )
        if channel.node == self._gaze and channel.target == "rotation" and width == (4,):
            rotations = channel.values[channel.rows_per_key // 2 :: channel.rows_per_key]
            with np.errstate(invalid="ignore"):  # Validation reports what is not finite.
                x, y, z = quat.rotate(rotations, (0, 0, 1)).T
                angles = np.stack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))], axis=1)
            interpolation = "step" if channel.interpolation == "step" else "linear"
            return Channel(channel.node, "gaze", channel.times, angles, interpolation)  # type: ignore[arg-type]
        return channel
