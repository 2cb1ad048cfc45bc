"""The base class and the errors of components that are handles to a table row."""

from typing import Any, NoReturn

from ecs_gltf.errors import DespawnedError


class Handle:
    """The base of components whose data lives in a table row. Such a component cannot be subclassed."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        if Handle not in cls.__bases__:
            raise TypeError(
                f"{cls.__name__} would be ignored, because esper matches components by exact type: "
                "put your own data in a component of its own"
            )


class _Gone:
    """A stand-in for the table in a handle whose row has been freed. Any use raises `DespawnedError`."""

    def _fail(self, *args: object) -> NoReturn:
        raise despawned()

    __setattr__ = _fail

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):  # Debuggers and `copy` probe for these.
            raise AttributeError(name)
        self._fail()


GONE: Any = _Gone()


def despawned() -> DespawnedError:
    """Return the error for using a component of a despawned entity."""
    return DespawnedError(
        "this component's entity has been despawned: keep entity ids, not components, from one "
        "frame to the next, and check them with esper.entity_exists()"
    )


def already_used(kind: type, entity: int) -> ValueError:
    """Return the error for giving `entity` a component that another entity has or had."""
    return ValueError(
        f"the {kind.__name__} given to entity {entity} belongs or belonged to another entity: "
        "make a new one for each"
    )


def not_in_world(kind: type) -> RuntimeError:
    """Return the error for asking a component that is in no World for a value that needs a World."""
    return RuntimeError(f"this {kind.__name__} is not on an entity of an open World yet")
