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
    """Return a factory of fresh handlers, which calls `given`, or deep-copies it if it is a `Handler`."""
    if not isinstance(given, Handler) and not callable(given):
        raise TypeError(f"a handler is a subclass of Handler, or an instance of one, not {given!r}")
    return partial(_make_handler, given)


def _make_handler(given: Any) -> Handler:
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
    """The handlers of one load, and the dispatch of each hook to the handlers that override it."""

    def __init__(self, handlers: Sequence[Handler], document: Document) -> None:
        self.handlers = handlers
        self.document = document
        self.scenes: list[Element] = []
        self._handlers_by_hook = {
            name: [
                handler for handler in handlers if getattr(type(handler), name) is not getattr(Handler, name)
            ]
            for name in _HOOKS
        }

    def change(self, hook: str, part: _Part, source: Element, context: Context) -> _Part:
        """Pass a part through each handler's `hook` in turn, and return the final part."""
        for handler in self._handlers_by_hook[hook]:
            context._source = source
            kind = Sequence if isinstance(part, list) else type(part)
            result = _call(
                handler, hook, source, (part, source, _extension_data(handler, source), context), kind
            )
            if result is not None:
                part = cast(_Part, list(result) if kind is Sequence else result)
        return part

    def ask(self, hook: str, source: Element, context: Context, kind: Any) -> Any:
        """Call each handler's `hook`, and return the last result that is not None, which must be a `kind`."""
        answer = None
        for handler in self._handlers_by_hook[hook]:
            context._source = source
            result = _call(handler, hook, source, (source, _extension_data(handler, source), context), kind)
            answer = answer if result is None else result
        return answer

    def for_spawning(self) -> "SpawnHooks | None":
        """Return the `on_spawn` hooks for the prefab to keep, or None if no handler has one."""
        handlers = self._handlers_by_hook["on_spawn"]
        log = IssueLog(self.document.log.source)
        scenes = [Element(scene.data, scene.pointer, log) for scene in self.scenes]
        return SpawnHooks(handlers, scenes or [Element({}, "/scenes/0", log)]) if handlers else None


class SpawnHooks:
    """The `on_spawn` handlers that a prefab keeps from its load, to call for each instance."""

    def __init__(self, handlers: Sequence[Handler], scenes: Sequence[Element]) -> None:
        self._handlers = handlers
        self._scenes = scenes

    def __call__(self, root: int, scene: int, world: Any) -> None:
        source = self._scenes[scene]
        for handler in self._handlers:
            _call(
                handler, "on_spawn", source, (root, source, _extension_data(handler, source), world), object
            )


def _extension_data(handler: Handler, source: Element) -> Element | None:
    """Return an element's data for the first of the handler's extensions that it has, or None."""
    if source.data.get("extensions") is None:
        return None
    extensions = source.child("extensions")
    return next((extensions.child(name) for name in handler.extensions if name in extensions), None)


def _call(handler: Handler, hook: str, source: Element, arguments: tuple[Any, ...], kind: Any) -> Any:
    """Call a hook and check its result's type. Turn a handler's own exception into an `AssetError`."""
    try:
        result = getattr(handler, hook)(*arguments)
        if result is not None and not isinstance(result, kind):
            raise TypeError(
                f"it returned a {type(result).__name__}, not {getattr(kind, '__name__', kind)} or None"
            )
    except (AssetError, MemoryError):
        raise
    except Exception as error:
        name = f" on {source.name!r}" if source.name else ""
        message = f"{type(handler).__name__}.{hook} failed{name}: {type(error).__name__}: {error}"
        raise AssetError(
            source.log.source, [Issue("error", "handler-failed", source.pointer, message)]
        ) from error
    return result
