"""Lets a plain function be a system."""

import inspect
from contextlib import suppress
from functools import partial
from typing import Any

import esper


class _Function(esper.Processor):
    """Its `process` is the function."""


def stands_for(processor: esper.Processor, system: object) -> bool:
    """Each look at a method makes a new object. Other things that are equal are still two systems."""
    own = processor.process if isinstance(processor, _Function) else processor
    return own is system or (inspect.isroutine(own) and inspect.isroutine(system) and own == system)


def as_processor(function: Any) -> esper.Processor:
    """Of a class of its own, since esper and the timings know a processor by that."""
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
    processor: esper.Processor = type(name, (_Function,), {"process": staticmethod(function)})()
    return processor
