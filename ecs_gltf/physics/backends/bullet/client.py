"""A private connection to pybullet."""

import os
from functools import partial
from typing import Any


def _import_quietly() -> Any:
    """Import pybullet without the banner that it prints from C."""
    try:
        saved = os.dup(2)
    except OSError:  # There is no console.
        saved = None
    try:
        with open(os.devnull, "wb") as nowhere:
            if saved is not None:
                os.dup2(nowhere.fileno(), 2)
            import pybullet
    finally:
        if saved is not None:
            os.dup2(saved, 2)
            os.close(saved)
    return pybullet


bullet = _import_quietly()


class Client:
    """pybullet's functions, bound to a simulation of their own so that worlds stay apart."""

    def __init__(self) -> None:
        self.id = bullet.connect(bullet.DIRECT)

    def __getattr__(self, name: str) -> Any:
        function = partial(getattr(bullet, name), physicsClientId=self.id)
        setattr(self, name, function)
        return function
