"""The reader of a clip's `loop`, `root_motion` and `events` from its extras."""

import re
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any

from ecs_gltf.asset.report import IssueLog, pointer_to
from ecs_gltf.asset.text import fold
from ecs_gltf.formats.extras import values
from ecs_gltf.formats.extras.tags import near_misses

_Event = tuple[float, str, Any]  # time in seconds, name and data, as `Clip` takes them


def read_clip_settings(name: str, extras: Any, pointer: str, log: IssueLog) -> dict[str, Any]:
    """Return the keyword arguments for `Clip` that a clip's extras give. Other keys are left to the game."""
    settings = {}
    try:
        properties = values.properties(extras, _SPELLINGS)
    except ValueError as error:
        log.dropped("bad-clip-setting", pointer, f"the extras of clip {name!r} cannot be read: {error}")
        return {}
    for key, value in properties.items():
        if field := _SPELLINGS.get(fold(key)):
            try:
                settings[field] = _READERS[field](value)
            except ValueError as error:
                message = f"clip {name!r} loses its {key!r}, {reprlib.repr(value)}: {error}"
                log.dropped("bad-clip-setting", pointer_to(pointer, key), message)
        elif near := near_misses(key, _READERS):
            message = f"clip {name!r}: {key!r} is not read. Did you mean {near[0]!r}?"
            log.repaired("unknown-key", pointer_to(pointer, key), message)
    return settings


def _events(value: Any) -> list[_Event]:
    """Read events from one object, a list of objects or pairs, `{name: times}` or `{time: names}`."""
    value = values.unpacked(value)
    if isinstance(value, Mapping):
        value = [value] if _event_keys(value) else [list(pair) for pair in value.items()]
    if not isinstance(value, list):
        raise ValueError('must be such as [{"time": 0.3, "name": "step"}] or {"step": [0.3, 0.8]}')
    events: list[_Event] = []
    for item in map(values.unpacked, value):
        if isinstance(item, list) and len(item) == 2:
            events += _events_of_pair(*item)
        elif isinstance(item, Mapping) and (keys := _event_keys(item)):
            others = {key: part for key, part in item.items() if key not in keys}
            data = others["data"] if others.keys() == {"data"} else others or None
            events.append((_seconds(item[keys[0]]), values.name(item[keys[1]]), data))
        else:
            raise ValueError(f"{reprlib.repr(item)} must have a time, in seconds, and a name")
    return events


def _event_keys(members: Mapping[str, Any]) -> tuple[str, str] | None:
    """Return an object's keys for an event's time and name, or None unless it has both."""
    times = [key for word in ("time", "t", "at") for key in members if fold(key) == word]
    names = [key for word in ("name", "event", "type") for key in members if fold(key) == word]
    return (times[0], names[0]) if times and names else None


def _events_of_pair(first: Any, second: Any) -> Iterator[_Event]:
    """Read events from a time with its names, or from a name with its times."""
    if values.reads(_seconds, first):
        return ((_seconds(first), name, None) for name in values.names(second))
    times = values.unpacked(second)
    if isinstance(times, str):  # With no decimal point in sight, "0,5" is a half.
        times = re.split(r"[;|,]" if "." in times else r"[;|]|,\s", times)
    return ((_seconds(time), values.name(first), None) for time in values.as_list(times))


def _seconds(value: Any) -> float:
    try:
        return values.number(value, "s|sec|seconds?")
    except ValueError:
        raise ValueError(f"{reprlib.repr(value)} must be a time in seconds") from None


_READERS: values.Readers = {"loop": values.flag, "root_motion": values.flag_or_name, "events": _events}
_SPELLINGS = {fold(key): key for key in _READERS} | {"looping": "loop"}
