"""The engines that a world can run on. None is imported until a collider needs it."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import NamedTuple

from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.errors import suggest
from ecs_gltf.physics.backend import Backend


class Engine(NamedTuple):
    """A physics engine that may be installed, and how to start it."""

    name: str
    module: str
    requirement: str  # for pip
    start: Callable[[int], Backend]  # with the most threads that it may use
    awake_ragdolls: int  # the budget that it starts with


def _rapier(threads: int) -> Backend:
    from ecs_gltf.physics.backends.rapier.engine import RapierBackend

    return RapierBackend(threads)


def _bullet(threads: int) -> Backend:
    from ecs_gltf.physics.backends.bullet.engine import BulletBackend

    return BulletBackend()


def _neither(threads: int) -> Backend:
    raise ImportError(
        "colliders need a physics engine: pip install rapier3d==0.36.1, or where Rapier has no wheel "
        "(Intel macOS, Windows on ARM), pip install pybullet, which needs a C++ compiler"
    )


# "auto" takes the first that is installed.
_ENGINES = {
    engine.name: engine
    for engine in (
        Engine("rapier", "rapier3d", "rapier3d==0.36.1", _rapier, 64),
        Engine("bullet", "pybullet", "pybullet", _bullet, 16),
    )
}


def convex_pieces(points: Doubles, triangles: Array) -> list[tuple[Doubles, Array]]:
    """Return the points and triangles of convex pieces that fill a mesh. It takes Rapier, on any engine."""
    if not find_spec(_ENGINES["rapier"].module):
        raise NotImplementedError('a concave collider can move only where Rapier is installed: use "convex"')
    from ecs_gltf.physics.backends.rapier.decomposition import decompose

    return decompose(points, triangles)


def installed_engines() -> list[str]:
    return [engine.name for engine in _ENGINES.values() if find_spec(engine.module)]


def engine_named(name: str) -> Engine:
    """Return the named engine, or raise. "auto" is the first installed, or else one whose `start` raises."""
    if name != "auto" and name not in _ENGINES:
        raise ValueError(f"there is no physics engine {name!r}. {suggest(str(name), ['auto', *_ENGINES])}")
    installed = installed_engines()
    if name == "auto":  # A world with no colliders needs none.
        return _ENGINES[installed[0]] if installed else _ENGINES["rapier"]._replace(start=_neither)
    if name not in installed:
        raise ImportError(
            f"the physics engine {name!r} is not installed: pip install {_ENGINES[name].requirement}"
        )
    return _ENGINES[name]
