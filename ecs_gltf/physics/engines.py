"""The engines that a world can run on. None is imported until a collider needs it."""

from collections.abc import Callable, Sequence

from ecs_gltf.errors import suggest
from ecs_gltf.physics.backend import Backend

Engine = Callable[[Sequence[float], float], Backend]


def _bullet(gravity: Sequence[float], time_step: float) -> Backend:
    from ecs_gltf.physics.bullet.engine import BulletBackend

    return BulletBackend(gravity, time_step)


_ENGINES = {"auto": _bullet, "bullet": _bullet}


def engine_named(name: str) -> Engine:
    if name not in _ENGINES:
        raise ValueError(f"there is no physics engine {name!r}. {suggest(str(name), _ENGINES)}")
    return _ENGINES[name]
