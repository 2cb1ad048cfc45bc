"""Describes the public interface. `python -m tests.public_api` records it, unless that would hide a break."""

import argparse
import enum
import inspect
import json
import re
from pathlib import Path

import ecs_gltf as eg
from ecs_gltf.app.cli import _parser

RECORD = Path(__file__).with_name("public_api.json")
# Users are given these, and never make them.
NOT_CONSTRUCTED = {
    "AnimationLayer",
    "AnimationParameters",
    "Audio",
    "Context",
    "Controllers",
    "Element",
    "Gamepad",
    "Hits",
    "NavAgents",
    "Navigation",
    "Physics",
    "Snapshot",
    "Transforms",
    "View",
}


def parameters(function):
    """As written in a `def`, with no annotations."""
    signature = inspect.signature(function)
    bare = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    words = [
        f"{one.name}={describe(one.default)}" if one.default is not one.empty else str(one) for one in bare
    ]
    keywords = [at for at, one in enumerate(bare) if one.kind is one.KEYWORD_ONLY]
    if keywords and not any(one.kind is one.VAR_POSITIONAL for one in bare):
        words.insert(keywords[0], "*")
    return words


def describe(default):
    return type(default).__name__ if re.search(r"^<|^[A-Z]\w+\(", repr(default)) else repr(default)


def members(kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith("ecs_gltf")]
    names = {name for base in own for name in (*vars(base), *inspect.get_annotations(base))}
    for name in sorted(name for name in names if not name.startswith("_")):
        member = inspect.getattr_static(kind, name, None)
        if inspect.isfunction(member):
            yield name, parameters(member)
        else:
            yield name, ["get", "set"] if isinstance(member, property) and member.fset else ["get"]


def interface():
    found = {}
    for name in eg.__all__:
        value = getattr(eg, name)
        if inspect.ismodule(value):
            for own in value.__all__:
                member = getattr(value, own)
                found[f"{name}.{own}"] = parameters(member) if inspect.isfunction(member) else ["get"]
        elif inspect.isclass(value):
            made = inspect.isfunction(value.__init__) or inspect.isfunction(value.__new__)
            hidden = name in NOT_CONSTRUCTED or issubclass(value, enum.Enum) or not made
            found[name] = [] if hidden else parameters(value)
            found |= {f"{name}.{member}": shape for member, shape in members(value)}
        else:
            found[name] = parameters(value) if inspect.isfunction(value) else []
    commands = next(one for one in _parser()._actions if isinstance(one, argparse._SubParsersAction))
    for command, parser in commands.choices.items():
        found[f"ecs-gltf {command}"] = [
            *(f"{one.metavar}:{one.nargs}" for one in parser._actions if not one.option_strings),
            "*",
            *(
                f"{flag}:{one.nargs}" + "=optional" * (not one.required)
                for one in parser._actions
                for flag in one.option_strings
            ),
        ]
        for one in parser._actions:
            found |= {
                f"ecs-gltf {command} {one.option_strings[0]} {choice}": [] for choice in one.choices or ()
            }
    return found


def accepts(old, new):
    """Whether every call that `old` took works with `new`, and means the same."""
    new = [
        name if (name := word.partition("=")[0]) in old else word for word in new
    ]  # It may gain a default.
    positional = old[: next((at for at, word in enumerate(old) if word.startswith("*")), len(old))]
    kept = new[: len(positional)] == positional and set(old) - {"*"} <= set(new)
    return kept and all("=" in word or word.startswith("*") or word == "set" for word in set(new) - set(old))


def breaks(recorded, now):
    return {
        name: (old, now.get(name))
        for name, old in recorded.items()
        if name not in now or not accepts(old, now[name])
    }


if __name__ == "__main__":
    if RECORD.exists() and (broken := breaks(json.loads(RECORD.read_text("utf-8")), interface())):
        raise SystemExit(f"These would break programs: {broken}")
    lines = (f"  {json.dumps(name)}: {json.dumps(shape)}" for name, shape in interface().items())
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
