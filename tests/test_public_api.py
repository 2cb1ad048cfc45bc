import json

import pytest

from tests.public_api import RECORD, accepts, breaks, interface


def test_nothing_that_was_released_is_broken():
    assert breaks(json.loads(RECORD.read_text("utf-8")), interface()) == {}


def test_all_that_is_public_is_recorded():
    assert interface() == json.loads(RECORD.read_text("utf-8")), "run `python -m tests.public_api`"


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
