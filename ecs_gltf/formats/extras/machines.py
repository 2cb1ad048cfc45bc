"""State machines, from plain data in the extras of the file, a scene or a node."""

import re
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ecs_gltf.asset.animation.blend_spaces import Blend, BlendSpace
from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.asset.animation.state_machine import State, StateMachine, Transition, error_context
from ecs_gltf.asset.report import IssueLog, pointer_to
from ecs_gltf.asset.text import as_flag, fold
from ecs_gltf.errors import NotFoundError, suggest
from ecs_gltf.formats.extras import values
from ecs_gltf.formats.extras.tags import near_misses

_ONE = "state_machine"
_SEVERAL = "state_machines"
_UNNAMED = "main"
_PLACES = re.compile(r"(/(scenes|nodes)/\d+)?")
_FAULTS = (ValueError, NotFoundError, TypeError)


def read_machines(extras_at: Mapping[str, Any], clips: Sequence[Clip], log: IssueLog) -> list[StateMachine]:
    machines: dict[str, StateMachine] = {}
    for key, value, pointer in _entries(extras_at, log) if clips else ():
        try:
            several = _mapping(value) if fold(key) == fold(_SEVERAL) else {"": value}
        except ValueError as error:
            log.dropped("bad-state-machine", pointer, f"the state machines are dropped: {error}")
            continue
        for name, data in several.items():
            try:
                machine = _machine(name, data, clips)
                if machine.name in machines or any(clip.name == machine.name for clip in clips):
                    raise ValueError(f"a clip or another machine is named {machine.name!r}")
                machines[machine.name] = machine
            except _FAULTS as error:
                place = pointer_to(pointer, name) if name else pointer
                log.dropped("bad-state-machine", place, f"the state machine is dropped: {error}")
    return list(machines.values())


def _entries(extras_at: Mapping[str, Any], log: IssueLog) -> Iterator[tuple[str, Any, str]]:
    for place, extras in extras_at.items():
        if not _PLACES.fullmatch(place):
            continue
        try:
            members = values.unpacked(extras)
        except ValueError as error:
            if fold(_ONE) in fold(extras):
                log.dropped("bad-state-machine", f"{place}/extras", f"they cannot be read: {error}")
            continue
        for key, value in members.items() if isinstance(members, Mapping) else ():
            pointer = pointer_to(f"{place}/extras", key)
            if fold(key) in (fold(_ONE), fold(_SEVERAL)):
                yield key, value, pointer
            elif fold(key).startswith("s") and near_misses(key, [_ONE]):
                log.repaired("unknown-key", pointer, f"{key!r} is not read. Did you mean {_ONE!r}?")


def _mapping(value: Any) -> Mapping[str, Any]:
    if not isinstance(members := values.unpacked(value), Mapping):
        raise ValueError(f"expected an object, not {reprlib.repr(value)}")
    return members


def _fields(value: Any, readers: Mapping[str, Callable[[Any], Any]], *required: str) -> dict[str, Any]:
    known = {fold(key): key for key in readers}
    fields = {}
    for key, item in _mapping(value).items():
        if fold(key) not in known:
            raise ValueError(f"{key!r} is not known. {suggest(key, readers)}")
        with error_context(key):
            fields[known[fold(key)]] = readers[known[fold(key)]](item)
    for key in required:
        if key not in fields:
            raise ValueError(f"it has no {key!r}")
    return fields


def _each(read: Callable[[Any], Any]) -> Callable[[Any], dict[str, Any]]:
    def read_all(value: Any) -> dict[str, Any]:
        result = {}
        for key, item in _mapping(value).items():
            with error_context(repr(key)):
                result[key.strip()] = read(item)
        return result

    return read_all


def _machine(name: str, data: Any, clips: Sequence[Clip]) -> StateMachine:
    readers: dict[str, Callable[[Any], Any]] = {
        "name": values.name,
        "start": values.name,
        "parameters": _each(_value),
        "triggers": values.names,
    }
    fields = _fields(data, {**readers, "states": _each(_state), "transitions": _transitions}, "states")
    states = fields.pop("states")
    if (start := fields.pop("start", None)) is not None:
        if start not in states:
            raise ValueError(f"start: there is no state {start!r}. {suggest(start, states)}")
        states = {start: states[start], **states}
    return StateMachine(clips, states, **{"name": name or _UNNAMED, **fields})


def _value(value: Any) -> float:
    flag = as_flag(value)
    return values.number(value) if flag is None else float(flag)


def _number_or_name(value: Any) -> float | str:
    try:
        return values.number(value)
    except ValueError:
        return values.name(value)


def _clip(value: Any) -> str | int | None:
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        return int(value)
    return None if value is None else values.name(value) or None


def _point(value: Any) -> list[float]:
    items = (
        re.split(r"[;,]" if "." in value or ", " in value else ";", value.strip("[]() "))
        if isinstance(value, str)
        else value
    )
    return [values.number(item) for item in (items if isinstance(items, list) else [items])]


def _sync(value: Any) -> bool | str:
    flag = as_flag(value)
    return values.name(value) if flag is None else flag


def _state(value: Any) -> State:
    if not isinstance(value, Mapping) and not (isinstance(value, str) and value.strip().startswith("{")):
        return State(_clip(value))
    motions: dict[str, Callable[[Any], Any]] = {
        "clip": _clip,
        "blend": _each(_number_or_name),
        "blend_space": values.names,
        "clips": _each(_point),
    }
    options = {"sync": _sync, "loop": values.flag, "speed": _number_or_name, "root_motion": values.flag}
    fields = _fields(value, {**motions, **options})
    given = fields.keys() & motions
    sync = {"sync": fields.pop("sync")} if "sync" in fields else {}
    if given == {"blend_space", "clips"}:
        return State(BlendSpace(fields.pop("blend_space"), fields.pop("clips"), **sync), **fields)
    if given == {"blend"}:
        return State(Blend(fields.pop("blend"), **sync), **fields)
    if given - {"clip"} or sync:
        raise ValueError("a state has a 'clip', a 'blend', or a 'blend_space' with its 'clips'")
    return State(fields.pop("clip", None), **fields)


def _transitions(value: Any) -> list[Transition]:
    readers: dict[str, Callable[[Any], Any]] = {
        "from": values.names,
        "to": values.name,
        "when": values.name,
        "fade": values.number,
    }
    items = values.unpacked(value)
    transitions = []
    if not isinstance(items, list):
        raise ValueError("expected a list")
    for index, item in enumerate(items):
        with error_context(f"number {index}"):
            fields = _fields(item, {**readers, "at_end": values.flag, "sync": values.flag}, "from", "to")
            sources = fields.pop("from")
            transitions.append(
                Transition(sources[0] if len(sources) == 1 else sources, fields.pop("to"), **fields)
            )
    return transitions
