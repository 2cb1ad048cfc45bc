"""Calls the hooks of a load's handlers."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from typing import Any, TypeVar, cast

from ecs_gltf.asset.report import AssetError, Issue, IssueLog
from ecs_gltf.errors import suggest
from ecs_gltf.formats.gltf.container import Document
from ecs_gltf.formats.gltf.context import Context
from ecs_gltf.formats.gltf.element import Element
from ecs_gltf.formats.gltf.handler import Handler

_Part = TypeVar("_Part")
_HOOKS = [name for name, member in vars(Handler).items() if callable(member)]


def factory_of(given: Any) -> Callable[[], Handler]:
    """A class or function makes a handler for each load. One that is given ready is copied for each."""
    if not isinstance(given, Handler) and not callable(given):
        raise TypeError(f"a handler is a subclass of Handler, or an instance of one, not {given!r}")
    return partial(_made, given)


def _made(given: Any) -> Handler:
    handler = deepcopy(given) if isinstance(given, Handler) else given()
    if not isinstance(handler, Handler):
        raise TypeError(f"{given!r} must make a Handler, not {handler!r}")
    if isinstance(handler.extensions, str):
        handler.extensions = (handler.extensions,)
    for name in dir(type(handler)):
        if name.startswith("on_") and name not in _HOOKS:
            raise TypeError(f"{type(handler).__name__}.{name} would never be called. {suggest(name, _HOOKS)}")
    return handler


class Hooks:
    def __init__(self, handlers: Sequence[Handler], document: Document) -> None:
        self.handlers = handlers
        self.document = document
        self.scenes: list[Element] = []
        self._having = {
            name: [one for one in handlers if getattr(type(one), name) is not getattr(Handler, name)]
            for name in _HOOKS
        }

    def change(self, hook: str, part: _Part, source: Element, context: Context) -> _Part:
        """Hands a part from each handler to the next."""
        for handler in self._having[hook]:
            context._source, kind = source, Sequence if isinstance(part, list) else type(part)
            made = _call(handler, hook, source, (part, source, _data(handler, source), context), kind)
            if made is not None:
                part = cast(_Part, list(made) if kind is Sequence else made)
        return part

    def ask(self, hook: str, source: Element, context: Context, kind: Any) -> Any:
        """The last answer that any handler gives."""
        answer = None
        for handler in self._having[hook]:
            context._source = source
            made = _call(handler, hook, source, (source, _data(handler, source), context), kind)
            answer = answer if made is None else made
        return answer

    def for_spawning(self) -> "SpawnHooks | None":
        having = self._having["on_spawn"]
        log = IssueLog(self.document.log.source)
        scenes = [Element(scene.data, scene.pointer, log) for scene in self.scenes]
        return SpawnHooks(having, scenes or [Element({}, "/scenes/0", log)]) if having else None


class SpawnHooks:
    """What a prefab keeps of its load."""

    def __init__(self, handlers: Sequence[Handler], scenes: Sequence[Element]) -> None:
        self._handlers = handlers
        self._scenes = scenes

    def __call__(self, root: int, scene: int, world: Any) -> None:
        source = self._scenes[scene]
        for handler in self._handlers:
            _call(handler, "on_spawn", source, (root, source, _data(handler, source), world), object)


def _data(handler: Handler, source: Element) -> Element | None:
    if source.data.get("extensions") is None:
        return None
    extensions = source.child("extensions")
    return next((extensions.child(name) for name in handler.extensions if name in extensions), None)


def _call(handler: Handler, hook: str, source: Element, arguments: tuple[Any, ...], kind: Any) -> Any:
    try:
        made = getattr(handler, hook)(*arguments)
        if made is not None and not isinstance(made, kind):
            raise TypeError(
                f"it returned a {type(made).__name__}, not {getattr(kind, '__name__', kind)} or None"
            )
    except (AssetError, MemoryError):
        raise
    except Exception as error:
        name = f" on {source.name!r}" if source.name else ""
        message = f"{type(handler).__name__}.{hook} failed{name}: {type(error).__name__}: {error}"
        raise AssetError(
            source.log.source, [Issue("error", "handler-failed", source.pointer, message)]
        ) from error
    return made
