"""A list of events that a system sees once each, whether it runs once a frame or once a step."""

from typing import Generic, TypeVar

_Event = TypeVar("_Event")


class EventQueue(Generic[_Event]):
    """The events of the current frame and of the current step."""

    def __init__(self) -> None:
        self.of_frame: list[_Event] = []  # since the last PHYSICS stage began
        self.of_step: list[_Event] = []  # since FIXED systems last ran, or would have

    def send(self, event: _Event) -> None:
        self.of_frame.append(event)
        self.of_step.append(event)
