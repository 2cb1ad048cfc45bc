"""The adapter that lets a plain function be a system."""

import inspect
from contextlib import suppress
from functools import partial
from typing import Any

import esper


class _FunctionProcessor(esper.Processor):
    """The base of processors whose `process` is a user's function."""


def stands_for(processor: esper.Processor, system: object) -> bool:
    """Return whether a processor is `system`, or wraps it.

    Functions compare by equality, since each access to a method makes a new object. Anything else
    compares by identity.
    """
    wrapped = processor.process if isinstance(processor, _FunctionProcessor) else processor
    return wrapped is system or (
        inspect.isroutine(wrapped) and inspect.isroutine(system) and wrapped == system
    )


def as_processor(function: Any) -> esper.Processor:
    """Wrap a function of `dt` in a processor, or raise `TypeError` if it cannot be a system.

    Each processor gets a class of its own, since esper and the timings identify processors by class.
    """
    if isinstance(function, type) or not callable(function):
        raise TypeError(
            f"a system is a function of dt, or an instance of an esper.Processor, not {function!r}"
        )
    named = function.func if isinstance(function, partial) else function
    name = getattr(named, "__qualname__", type(named).__name__).rpartition("<locals>.")[2]
    lazy = inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction
    if any(is_lazy(code) for is_lazy in lazy for code in (named, type(named).__call__)):
        raise TypeError(f"{name} would never run: a system is a plain function, with no async or yield")
    with suppress(ValueError):  # Some built-in functions have no signature.
        try:
            inspect.signature(function, follow_wrapped=False).bind(0.0)
        except TypeError:
            raise TypeError(f"{name} must take one argument, the frame's seconds (dt)") from None
    processor: esper.Processor = type(name, (_FunctionProcessor,), {"process": staticmethod(function)})()
    return processor
