"""The base class and the errors of components that are handles to a table row."""

from typing import Any, NoReturn, SupportsIndex

from ecs_gltf.errors import DespawnedError
from ecs_gltf.marks import shared


class Tabled:
    """The base of components whose state is in a world's tables.

    `__reduce__` gives a copy its settings. A pickle would lose the rest, so one that is in a world has none.
    """

    __slots__ = ()

    def _is_bound(self) -> bool:
        return getattr(self, "_table", None) is not None

    def __copy__(self) -> Any:
        recipe: Any = self.__reduce__()
        return recipe[0](*recipe[1])

    def __deepcopy__(self, memo: Any) -> Any:
        return self.__copy__()

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if self._is_bound():
            raise TypeError(
                f"this {type(self).__name__} is only a handle on its world's tables, and cannot be pickled: "
                "use world.snapshot() or world.save(), or pickle copy.copy() of it for its settings alone"
            )
        return self.__reduce__()


class Handle(Tabled):
    """The base of components whose data lives in a table row. Such a component cannot be subclassed."""

    __slots__ = ()

    def _abandon(self) -> None:
        if self._is_bound():
            self._table = GONE  # type: ignore[misc]

    def __init_subclass__(cls) -> None:
        if Handle not in cls.__bases__:
            raise TypeError(
                f"{cls.__name__} would be ignored, because esper matches components by exact type: "
                "put your own data in a component of its own"
            )


@shared
class _Gone:
    """A stand-in for the table in a handle whose row has been freed. Any use raises `DespawnedError`."""

    def _fail(self, *args: object) -> NoReturn:
        raise despawned()

    __setattr__ = _fail

    def __reduce__(self) -> str:
        return "GONE"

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
