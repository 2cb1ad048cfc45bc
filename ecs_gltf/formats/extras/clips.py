"""A clip's `loop`, `root_motion` and `events`, however they were typed."""

import re
import reprlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ecs_gltf.asset.report import IssueLog, pointer_to
from ecs_gltf.asset.text import as_flag, fold
from ecs_gltf.formats.extras import values
from ecs_gltf.formats.extras.tags import near_misses

_TIME = ("time", "t", "at")
_NAME = ("name", "event", "type")


def read_clip_settings(name: str, extras: Any, pointer: str, log: IssueLog) -> dict[str, Any]:
    """Keyword arguments for `Clip`. Keys that are not ours are a game's own."""
    try:
        members = values.unpacked(extras)
    except ValueError as error:
        if any(key in fold(extras) for key in _SPELLINGS):
            log.dropped("bad-clip-setting", pointer, f"the extras of clip {name!r} cannot be read: {error}")
        return {}
    settings = {}
    for key, value in members.items() if isinstance(members, Mapping) else ():
        if field := _SPELLINGS.get(fold(key)):
            try:
                settings[field] = _READERS[field](value)
            except ValueError as error:
                message = f"clip {name!r} loses its {key!r}, {reprlib.repr(value)}: {error}"
                log.dropped("bad-clip-setting", pointer_to(pointer, key), message)
        elif near := near_misses(key, list(_READERS)):
            message = f"clip {name!r}: {key!r} is not read. Did you mean {near[0]!r}?"
            log.repaired("unknown-key", pointer_to(pointer, key), message)
    return settings


def _root_motion(value: Any) -> bool | str:
    flag = as_flag(value)
    return values.name(value) if flag is None else flag


def _events(value: Any) -> list[tuple[float, str, Any]]:
    """From a list of objects or pairs, `{name: times}` or `{time: name}`."""
    value = values.unpacked(value)
    if isinstance(value, Mapping) and not _is_one_event(value):
        return [event for key, item in value.items() for event in _pair(key, item)]
    if not isinstance(value, list | Mapping):
        raise ValueError('must be such as [{"time": 0.3, "name": "step"}] or {"step": [0.3, 0.8]}')
    events: list[tuple[float, str, Any]] = []
    for item in map(values.unpacked, value if isinstance(value, list) else [value]):
        if isinstance(item, list) and len(item) == 2:
            events += _pair(*item)
        elif isinstance(item, Mapping) and _is_one_event(item):
            time, name = (
                next(key for word in words for key in item if fold(key) == word) for words in (_TIME, _NAME)
            )
            data = {key: part for key, part in item.items() if key not in (time, name)}
            events.append((_seconds(item[time]), values.name(item[name]), _data(data)))
        else:
            raise ValueError(f"{reprlib.repr(item)} must have a time, in seconds, and a name")
    return events


def _is_one_event(members: Mapping[str, Any]) -> bool:
    keys = set(map(fold, members))
    return not keys.isdisjoint(_TIME) and not keys.isdisjoint(_NAME)


def _data(others: dict[str, Any]) -> Any:
    return others["data"] if others.keys() == {"data"} else others or None


def _pair(first: Any, second: Any) -> Iterator[tuple[float, str, None]]:
    """A name with its times, or a time with its names."""
    try:
        time = _seconds(first)
    except ValueError:
        times = values.unpacked(second)
        if isinstance(times, str):  # With no decimal point in sight, "0,5" is a half.
            times = re.split(r"[;|,]" if "." in times else r"[;|]|,\s", times)
        for item in times if isinstance(times, list) else [times]:
            yield _seconds(item), values.name(first), None
    else:
        for name in values.names(second):
            yield time, name, None


def _seconds(value: Any) -> float:
    try:
        return values.number(value, "s|sec|seconds?")
    except ValueError:
        raise ValueError(f"{reprlib.repr(value)} must be a time in seconds") from None


_READERS: dict[str, Callable[[Any], Any]] = {
    "loop": values.flag,
    "root_motion": _root_motion,
    "events": _events,
}
_SPELLINGS = {"loop": "loop", "looping": "loop", "rootmotion": "root_motion", "events": "events"}
