"""Keeps models that are not in use for the next trees like them, and counts what pybullet leaks."""

from collections import defaultdict

from ecs_gltf.physics.backends.bullet.client import Client
from ecs_gltf.physics.backends.bullet.model import Model
from ecs_gltf.physics.backends.bullet.trees import Tree

# Only jointed models are large and slow enough to be worth removing, which takes longer the more there are.
_MAX_IDLE_JOINTED = 8
# Bytes that pybullet keeps for as long as it is connected, roughly.
_BYTES_PER_LINK = 3500
_BYTES_PER_POINT = 1000
_TOLERATED_BYTES = 4e6


class Pool:
    """The idle models of one connection, and an estimate of its memory."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._idle = defaultdict[object, list[Model]](list)  # by key
        self._jointed: dict[Model, list[Model]] = {}  # those of them, oldest first, each with its list
        self._loaded = self._in_use = self._most_in_use = 0  # bytes

    def __len__(self) -> int:
        return sum(map(len, self._idle.values()))

    @property
    def is_bloated(self) -> bool:
        """Whether most of pybullet's memory is of no more use."""
        return self._loaded > 2 * self._most_in_use + _TOLERATED_BYTES

    def take(self, tree: Tree, anchor: Model | None) -> Model:
        """Return an idle model that matches a tree, or else a new model."""
        if not (idle := self._idle.get((anchor, tree.key()))):
            return self.count(Model(self._client, tree, anchor))
        model = idle.pop()
        model.tree = tree
        self._jointed.pop(model, None)
        return self.count(model, is_new=False)

    def count(self, model: Model, *, is_new: bool = True) -> Model:
        """Add a model's bytes to those in use, and if it `is_new`, to those loaded. Return the model."""
        self._loaded += _bytes_of(model) * is_new
        self._in_use += _bytes_of(model)
        self._most_in_use = max(self._most_in_use, self._in_use)
        return model

    def give_back(self, model: Model) -> None:
        """Make a model idle, and remove the oldest jointed model if too many are idle."""
        model.set_solid(False)
        self._client.resetBaseVelocity(model.id, (0, 0, 0), (0, 0, 0))
        model.set_asleep(model.motion != "kinematic")
        self._in_use -= _bytes_of(model)
        idle = self._idle[model.anchor, model.tree.key()]
        idle.append(model)
        if model.tree.joints:
            self._jointed[model] = idle
        if len(self._jointed) > _MAX_IDLE_JOINTED:
            self._jointed.pop(oldest := next(iter(self._jointed))).remove(oldest)
            self._client.removeBody(oldest.id)
            # Its rules of collision outlive it, so an empty body takes its number.
            self._client.createMultiBody(useMaximalCoordinates=True)


def _bytes_of(model: Model) -> int:
    clouds = (shape.geometry.points for _, shape, _ in model.parts)
    links = len(model.parts) + 2 * len(model.tree.joints)
    return _BYTES_PER_LINK * links + _BYTES_PER_POINT * sum(
        len(points) for points in clouds if points is not None
    )
