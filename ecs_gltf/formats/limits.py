"""`Limits` on the size of one load, and the `Budget` that enforces them."""

from dataclasses import dataclass, fields

from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.validation.hierarchy import MAX_DEPTH

_MAX_NESTING = 200  # Deeper data would overflow Python's stack when it is copied or pickled.
_TOTAL_PIXELS_FACTOR = 16  # All of a load's images may have the pixels of this many of the largest.


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Size limits for one load, checked before allocating. Beyond a limit, `load` raises `AssetError`."""

    file_size: int = 1 << 30
    """Bytes in any one file."""
    decoded_bytes: int = 1 << 30
    """Bytes of all vertices, keys and the like. Data counts each time that it is used."""
    image_pixels: int = 1 << 27
    """Pixels in one image. All images together may have 16 times as many."""
    nodes: int = 500_000
    """Nodes, including instances and nested prefabs. No other table of a file may be longer either."""
    depth: int = MAX_DEPTH
    """Levels of the node tree. Deeper nodes are dropped and reported."""
    nesting: int = 100
    """Levels of nesting in JSON or in Lua tables."""
    values: int = 10_000_000
    """Numbers, strings, lists and objects in the text of one file."""

    def __post_init__(self) -> None:
        for field in fields(self):
            if not isinstance(value := getattr(self, field.name), int | float) or not value >= 1:
                raise ValueError(f"Limits.{field.name} must be a number of at least 1, not {value!r}")
        if self.nesting > _MAX_NESTING:
            raise ValueError(f"Limits.nesting can be {_MAX_NESTING} at the most")


class Budget:
    """The running totals of one load and its nested prefabs, checked against `Limits`."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._spent = dict[str, int]()

    def check(self, limit: str, amount: int, what: str, pointer: str, log: IssueLog, factor: int = 1) -> None:
        """Reject the load if `amount` exceeds `factor` times a limit. `what` has a `{}` for the amount."""
        if amount > (maximum := getattr(self.limits, limit) * factor):
            shown = f"{amount:,}" if amount < 10**18 else "more than 10^18"
            message = (
                f"{what.format(shown)}, but the limit is {maximum:,}: raise Limits.{limit} if you trust it"
            )
            log.reject("too-large", pointer, message)

    def spend(self, limit: str, amount: int, pointer: str, log: IssueLog) -> None:
        """Add `amount` to the running total for a limit, and reject the load if the total exceeds it."""
        total = self._spent.get(limit, 0) + max(amount, 0)
        self._spent[limit] = total
        what = f"with this the model has {{}} {limit.replace('_', ' ')}"
        self.check(limit, total, what, pointer, log, _TOTAL_PIXELS_FACTOR if limit == "image_pixels" else 1)
