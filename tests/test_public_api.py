import inspect
import json

import pytest

import ecs_gltf as eg
from tests.public_api import RECORD, accepts, breaks, interface


def test_nothing_that_was_released_is_broken():
    assert breaks(json.loads(RECORD.read_text("utf-8")), interface()) == {}


def test_all_that_is_public_is_recorded():
    assert interface() == json.loads(RECORD.read_text("utf-8")), "run `python -m tests.public_api`"


def test_every_public_class_function_and_property_has_a_docstring():
    bare = []
    for name in (name for name in interface() if not name.startswith("ecs-gltf")):
        value = eg
        for part in name.split("."):
            value = inspect.getattr_static(value, part, None)
        if inspect.isclass(value) or inspect.isfunction(value) or isinstance(value, property):
            # A dataclass makes one up from its signature.
            bare += [name] if not value.__doc__ or value.__doc__.startswith(f"{name}(") else []
    assert bare == []


@pytest.mark.parametrize(
    ("new", "fine"),
    [
        ("a b=1 * c=2", True),
        ("a b=1 d=0 * e=0 c=2", True),
        ("a b=1 c=2", True),
        ("b=1 a * c=2", False),
        ("a * b=1 c=2", False),
        ("a b=5 * c=2", False),
        ("a b=1 * d c=2", False),
        ("a b=1", False),
    ],
)
def test_what_counts_as_a_break(new, fine):
    assert accepts(["a", "b=1", "*", "c=2"], new.split()) == fine
