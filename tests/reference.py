"""Makes the API reference from docstrings. `python -m tests.reference` writes it."""

import ast
import enum
import inspect
import re
import textwrap
from pathlib import Path

import ecs_gltf as eg
from tests.public_api import NOT_CONSTRUCTED, members, parameters

PAGE = Path(__file__).parents[1] / "docs/reference.md"
HEAD = """# API reference

These are all the public names. `python -m tests.reference` makes this page from their docstrings.
"""


def prose(text):
    """A docstring as Markdown, with a line for each paragraph."""
    paragraphs = inspect.cleandoc(text or "").split("\n\n")
    return [" ".join(paragraph.split()) for paragraph in paragraphs if paragraph]


def field_notes(kind):
    """What is said of each field: in a string below it, or else in a comment beside it."""
    notes = {}
    for base in (base for base in kind.__mro__[::-1] if base.__module__.startswith("ecs_gltf")):
        source = textwrap.dedent(inspect.getsource(base))
        body = ast.parse(source).body[0].body
        notes |= dict(re.findall(r"self\.(\w+)(?::[^=]+)? = .*  # (.*)", source))
        notes |= dict(re.findall(r'self\.(\w+)(?::[^=]+)? = .*\n +"""(.*)"""', source))
        for field, after in zip(body, [*body[1:], None], strict=True):
            if isinstance(field, ast.AnnAssign | ast.Assign):
                name = ast.unparse(field.target if isinstance(field, ast.AnnAssign) else field.targets[0])
                comment = re.search(
                    r"  # (?!type:|noqa)(.*)",
                    "\n".join(source.splitlines()[field.lineno - 1 : field.end_lineno]),
                )
                notes[name] = after.value.value if isinstance(after, ast.Expr) else comment and comment[1]
    return notes


def call(name, function):
    defaults = {key: one.default for key, one in inspect.signature(function).parameters.items()}
    members = {
        f"{key}={type(one).__name__}": f".{one.name}"
        for key, one in defaults.items()
        if isinstance(one, enum.Enum)
    }
    return f"`{name}({', '.join(word + members.get(word, '') for word in parameters(function))})`"


def describe_class(name, kind):
    is_made = inspect.isfunction(kind.__init__) or inspect.isfunction(kind.__new__)
    if is_made and name not in NOT_CONSTRUCTED and not issubclass(kind, enum.Enum):
        yield call(name, kind)
    yield from prose(kind.__doc__)
    notes = field_notes(kind)
    lines = []
    for member, _ in members(kind):
        value = inspect.getattr_static(kind, member, None)
        if isinstance(value, classmethod | staticmethod) or inspect.isfunction(value):
            function = getattr(kind, member)
            lines.append(f"- {call(member, function)}: {' '.join(prose(inspect.getdoc(function)))}")
        elif hasattr(value, "fget") or hasattr(value, "func"):
            settable = " (settable)" * bool(getattr(value, "fset", None))
            lines.append(f"- `{member}`{settable}: {' '.join(prose(inspect.getdoc(value)))}")
        elif notes.get(member):
            lines.append(f"- `{member}`: {' '.join(prose(notes[member]))}")
        elif not is_made or name in NOT_CONSTRUCTED or member not in inspect.signature(kind).parameters:
            lines.append(f"- `{member}`")
    yield "\n".join(lines)


def describe(name, value):
    if inspect.isclass(value):
        yield from describe_class(name, value)
    elif inspect.ismodule(value):
        yield from prose(value.__doc__)
        own = {member: getattr(value, member) for member in value.__all__}
        yield "\n".join(
            f"- {call(member, one)}: {' '.join(prose(one.__doc__))}" if callable(one) else f"- `{member}`"
            for member, one in own.items()
        )
    elif inspect.isfunction(value):
        yield call(name, value)
        yield from prose(value.__doc__)
    else:
        yield f"A kind of `{value.__supertype__.__name__}`, for annotations."


def page():
    names = sorted(eg.__all__, key=lambda name: (name.lower(), name))
    parts = [HEAD.strip(), " · ".join(f"[{name}](#{name.lower()})" for name in names)]
    for name in names:
        parts += [f"## {name}", *describe(name, getattr(eg, name))]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
