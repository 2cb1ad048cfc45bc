"""Takes timings in turns, and prints them beside their targets."""

import numpy as np

ROUNDS = 20
FRAMES_PER_ROUND = 10


def in_turns(*sides, rounds=ROUNDS):
    """Each side is a function that returns some times. Short turns let a busy machine slow them all."""
    times = [[] for _ in sides]
    for _ in range(rounds):
        for side, own in zip(sides, times, strict=True):
            own += side()
    return times


class Ruler:
    """A unit is a fiftieth of Panda3D's frame of 1,000 characters, which is timed anew beside each row."""

    def __init__(self, model):
        from peers import Panda  # The renderer's benchmarks do without it.

        self.panda = Panda(model).fill(1000)

    def beside(self, *sides, rounds=ROUNDS):
        """The unit, and then each side's times."""
        theirs, *times = in_turns(lambda: self.panda.frames(FRAMES_PER_ROUND // 2), *sides, rounds=rounds)
        return np.median(theirs) / 50, *times


def heading():
    print(f"{'':52}{'median ms':>10}{'99th':>9}{'figure':>9}  target")


def row(title, times=None, figure=None, what="", *, most=None, least=None):
    spread = "" if times is None else f"{1e3 * np.median(times):10.3f}{1e3 * np.percentile(times, 99):9.3f}"
    line = f"{title:52}{spread:19}" + ("" if figure is None else f"{figure:9.2f}  {what}")
    if most is not None:
        line += f", at most {most:g}" + ": MISSED" * bool(figure > most)
    if least is not None:
        line += f", at least {least:g}" + ": MISSED" * bool(figure < least)
    print(line, flush=True)


def in_units(title, times, unit, most=None):
    row(title, times, np.median(times) / unit, f"units of {1e3 * unit:.2f} ms", most=most)


def against(title, theirs, ours, least=None, summary=np.median):
    row(f"  {title}", theirs, summary(theirs) / summary(ours), "times ours", least=least)
