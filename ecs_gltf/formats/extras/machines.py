"""The reader of animation state machines from the extras of the file, a scene or a node."""

import re
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from ecs_gltf.asset.animation.blend_spaces import Blend, BlendSpace
from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.asset.animation.state_machine import State, StateMachine, Transition, error_context
from ecs_gltf.asset.report import IssueLog, pointer_to
from ecs_gltf.asset.text import fold
from ecs_gltf.errors import NotFoundError, suggest
from ecs_gltf.formats.extras import values
from ecs_gltf.formats.extras.tags import near_misses

_OWNERS = re.compile(r"(/(scenes|nodes)/\d+)?")  # the JSON pointers of the file, a scene and a node


def read_machines(extras_at: Mapping[str, Any], clips: Sequence[Clip], log: IssueLog) -> list[StateMachine]:
    """Return the state machines in `extras_at`, a file's extras by JSON pointer; none if no `clips`."""
    machines: dict[str, StateMachine] = {}
    for name, data, pointer in _definitions(extras_at, log) if clips else ():
        try:
            machine = _machine(name, data, clips)
            if machine.name in machines or any(clip.name == machine.name for clip in clips):
                raise ValueError(f"a clip or another machine is named {machine.name!r}")
            machines[machine.name] = machine
        except (ValueError, NotFoundError, TypeError) as error:
            pointer = pointer_to(pointer, name) if name else pointer
            log.dropped("bad-state-machine", pointer, f"the state machine is dropped: {error}")
    return list(machines.values())


def _definitions(extras_at: Mapping[str, Any], log: IssueLog) -> Iterator[tuple[str, Any, str]]:
    """Yield each machine's name ("" if it has none), its data, and the pointer to the key that holds it."""
    for owner in filter(_OWNERS.fullmatch, extras_at):
        try:
            properties = values.properties(extras_at[owner], ["statemachine"])
        except ValueError as error:
            log.dropped("bad-state-machine", f"{owner}/extras", f"they cannot be read: {error}")
            continue
        for key, value in properties.items():
            pointer = pointer_to(f"{owner}/extras", key)
            if fold(key) == "statemachine":
                yield "", value, pointer
            elif fold(key) == "statemachines":
                try:
                    yield from ((name, data, pointer) for name, data in _object(value).items())
                except ValueError as error:
                    log.dropped("bad-state-machine", pointer, f"the state machines are dropped: {error}")
            elif fold(key).startswith("s") and near_misses(key, ["state_machine"]):
                log.repaired("unknown-key", pointer, f"{key!r} is not read. Did you mean 'state_machine'?")


def _object(value: Any) -> Mapping[str, Any]:
    if not isinstance(members := values.unpacked(value), Mapping):
        raise ValueError(f"expected an object, not {reprlib.repr(value)}")
    return members


def _fields(value: Any, readers: values.Readers, *required: str) -> dict[str, Any]:
    """Read an object whose keys must all be in `readers`, in any spelling."""
    spellings = {fold(key): key for key in readers}
    fields = {}
    for key, item in _object(value).items():
        if not (field := spellings.get(fold(key))):
            raise ValueError(f"{key!r} is not known. {suggest(key, readers)}")
        with error_context(key):
            fields[field] = readers[field](item)
    if missing := [key for key in required if key not in fields]:
        raise ValueError(f"it has no {missing[0]!r}")
    return fields


def _by_name(read: Callable[[Any], Any], value: Any) -> dict[str, Any]:
    """Read an object whose keys are names of the user's choice, and whose values are all of one kind."""
    result = {}
    for key, item in _object(value).items():
        with error_context(repr(key)):
            result[key.strip()] = read(item)
    return result


def _machine(name: str, data: Any, clips: Sequence[Clip]) -> StateMachine:
    fields = _fields(data, _MACHINE_KEYS, "states")
    states = fields.pop("states")
    if (start := fields.pop("start", None)) is not None:
        if start not in states:
            raise ValueError(f"start: there is no state {start!r}. {suggest(start, states)}")
        states = {start: states[start], **states}
    return StateMachine(clips, states, **{"name": name or "main", **fields})


def _clip(value: Any) -> str | int | None:
    if type(value) in (int, float) and value == int(value):
        return int(value)
    return None if value is None else values.name(value) or None


def _point(value: Any) -> list[float]:
    if isinstance(value, str):
        value = re.split(r"[;,]" if "." in value or ", " in value else ";", value.strip("[]() "))
    return [values.number(item) for item in values.as_list(value)]


def _state(value: Any) -> State:
    if not isinstance(value, Mapping) and not (isinstance(value, str) and value.strip().startswith("{")):
        return State(_clip(value))
    fields = _fields(value, _STATE_KEYS)
    motion = fields.keys() & {"clip", "blend", "blend_space", "clips"}
    sync = {"sync": fields.pop("sync")} if "sync" in fields else {}
    if motion == {"blend_space", "clips"}:
        return State(BlendSpace(fields.pop("blend_space"), fields.pop("clips"), **sync), **fields)
    if motion == {"blend"}:
        return State(Blend(fields.pop("blend"), **sync), **fields)
    if motion - {"clip"} or sync:
        raise ValueError("a state has a 'clip', a 'blend', or a 'blend_space' with its 'clips'")
    return State(fields.pop("clip", None), **fields)


def _transitions(value: Any) -> Iterator[Transition]:
    if not isinstance(items := values.unpacked(value), list):
        raise ValueError("expected a list")
    for index, item in enumerate(items):
        with error_context(f"number {index}"):
            fields = _fields(item, _TRANSITION_KEYS, "from", "to")
            sources = fields.pop("from")
            yield Transition(sources[0] if len(sources) == 1 else sources, fields.pop("to"), **fields)


_MACHINE_KEYS: values.Readers = {
    "name": values.name,
    "start": values.name,
    "parameters": partial(_by_name, lambda value: float(values.flag_or_number(value))),
    "triggers": values.names,
    "states": partial(_by_name, _state),
    "transitions": lambda value: list(_transitions(value)),
}
_STATE_KEYS: values.Readers = {
    "clip": _clip,
    "blend": partial(_by_name, values.number_or_name),
    "blend_space": values.names,
    "clips": partial(_by_name, _point),
    "sync": values.flag_or_name,
    "loop": values.flag,
    "speed": values.number_or_name,
    "root_motion": values.flag,
    "mirror": values.flag,
}
_TRANSITION_KEYS: values.Readers = {
    "from": values.names,
    "to": values.name,
    "when": values.name,
    "fade": values.number,
    "at_end": values.flag,
    "sync": values.flag,
    "inertial": values.flag,
}
