"""What the components that stand for a table row have in common."""

from typing import Any, NoReturn

from ecs_gltf.errors import DespawnedError


class Handle:
    """Base of the components that stand for a row."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        if Handle not in cls.__bases__:
            raise TypeError(
                f"{cls.__name__} would be ignored, because esper matches components by exact type: "
                "put your own data in a component of its own"
            )


class _Gone:
    """Takes the table's place in a handle whose row has been given back."""

    def _fail(self, *args: object) -> NoReturn:
        raise despawned()

    __setattr__ = _fail

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):  # Debuggers and `copy` probe for these.
            raise AttributeError(name)
        self._fail()


GONE: Any = _Gone()


def despawned() -> DespawnedError:
    return DespawnedError(
        "this component's entity has been despawned: keep entity ids, not components, from one "
        "frame to the next, and check them with esper.entity_exists()"
    )


def already_used(kind: type, entity: int) -> ValueError:
    return ValueError(
        f"the {kind.__name__} given to entity {entity} belongs or belonged to another entity: "
        "make a new one for each"
    )


def not_in_world(kind: type) -> RuntimeError:
    return RuntimeError(f"this {kind.__name__} is not on an entity of an open World yet")
