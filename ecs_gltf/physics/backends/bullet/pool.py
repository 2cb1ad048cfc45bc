"""Keeps models that are not in use for the next trees like them, and counts what pybullet leaks."""

from ecs_gltf.physics.backends.bullet.client import Client
from ecs_gltf.physics.backends.bullet.model import Model
from ecs_gltf.physics.backends.bullet.trees import Tree

_MOST_IDLE = 600  # links, each of which costs a little in every step
# Bytes that pybullet keeps for as long as it is connected, roughly.
_OF_LINK, _OF_POINT, _TOLERATED = 3500, 1000, 4e6


class Pool:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._by_key: dict[object, list[Model]] = {}
        self._idle: dict[Model, object] = {}  # with their keys, oldest first
        self._idle_links = self._models = self._most_models = 0
        self._loaded = self._in_use = self._most_in_use = 0  # bytes

    def __len__(self) -> int:
        return len(self._idle)

    @property
    def is_bloated(self) -> bool:
        """Whether most of pybullet's memory is of no more use."""
        return self._loaded > 2 * self._most_in_use + _TOLERATED

    def take(self, tree: Tree, anchor: Model | None) -> Model:
        if idle := self._by_key.get((anchor, tree.key())):
            self._forget(model := idle[-1])
            model.tree = tree
        else:
            model = Model(self._client, tree, anchor)
            self._loaded += _weight(tree)
        self._use(model)
        return model

    def adopt(self, model: Model) -> None:
        """Load again a model that was in use with another connection."""
        model.load(self._client)
        self._loaded += _weight(model.tree)
        self._use(model)

    def _use(self, model: Model) -> None:
        self._in_use += _weight(model.tree)
        self._most_in_use = max(self._most_in_use, self._in_use)
        self._models += 1
        self._most_models = max(self._most_models, self._models)

    def give_back(self, model: Model) -> None:
        model.set_solid(False)
        self._client.resetBaseVelocity(model.id, (0, 0, 0), (0, 0, 0))
        if model.dynamic:
            model.set_asleep(True)
        self._in_use -= _weight(model.tree)
        self._models -= 1
        self._idle[model] = key = model.anchor, model.tree.key()
        self._by_key.setdefault(key, []).append(model)
        self._idle_links += 1 + self._client.getNumJoints(model.id)
        # Removing a body takes longer the more there are, so there is room for all of a large burst.
        while self._idle_links > _MOST_IDLE + self._most_models:
            self._forget(oldest := next(iter(self._idle)))
            self._client.removeBody(oldest.id)
            if oldest.tree.joints:  # Its rules of collision outlive it, so an empty body takes its number.
                self._client.createMultiBody(useMaximalCoordinates=True)

    def _forget(self, model: Model) -> None:
        key = self._idle.pop(model)
        self._idle_links -= 1 + self._client.getNumJoints(model.id)
        self._by_key[key].remove(model)
        if not self._by_key[key]:
            del self._by_key[key]


def _weight(tree: Tree) -> int:
    clouds = (shape.geometry.points for body in tree.bodies for shape in body.settings.shapes)
    links = len(tree.bodies) + 2 * len(tree.joints)
    return _OF_LINK * links + _OF_POINT * sum(len(one) for one in clouds if one is not None)
