"""Import diagnostics: the faults found in an asset, and where each one is."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, NoReturn

from ecs_gltf.errors import printable, suggest

Severity = Literal["error", "warning", "info"]
_MAX_ISSUES_SHOWN = 10
_MAX_ISSUES_WITH_HINTS = 30


@dataclass(frozen=True)
class Issue:
    """One fault, or `count` faults of one kind in one place.

    An `error` means that data was dropped, a `warning` that it was repaired; an `info` is harmless.
    `pointer` is a JSON pointer into the glTF document, or to where the part would stand in one.
    """

    severity: Severity
    code: str
    pointer: str
    message: str
    count: int = 1

    def __str__(self) -> str:
        return printable(f"{self.pointer}: {self.message}" if self.pointer else self.message)


@dataclass(frozen=True)
class ImportReport:
    """The issues found while an asset was read and validated."""

    issues: tuple[Issue, ...] = ()

    @property
    def counts(self) -> Counter[str]:
        """The number of faults of each code."""
        counts = Counter[str]()
        for issue in self.issues:
            counts[issue.code] += issue.count
        return counts

    def __str__(self) -> str:
        return "\n".join(f"{issue.severity}: {issue}" for issue in self.issues) or "no issues"


class AssetError(Exception):
    """An asset cannot be used. `source` names it, and `issues` say where and why."""

    def __init__(self, source: str, issues: Iterable[Issue]) -> None:
        self.source = source
        self.issues = tuple(issues)
        self._stamps: dict[Any, Any] = {}  # the stamp of each file that the load looked for
        super().__init__(source, self.issues)

    def __str__(self) -> str:
        lines = [f"{printable(self.source)}: {issue}" for issue in self.issues[:_MAX_ISSUES_SHOWN]]
        if len(self.issues) > _MAX_ISSUES_SHOWN:
            lines.append(f"and {len(self.issues) - _MAX_ISSUES_SHOWN} more")
        return "\n".join(lines)


def _ignore_progress(progress: float) -> None:
    pass


class IssueLog:
    """Collects the issues of one asset."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.issues: list[Issue] = []
        self.on_progress: Callable[[float], None] = _ignore_progress  # takes the fraction of validation done

    def dropped(self, code: str, pointer: str, message: str, count: int = 1) -> None:
        """Record an error: the faulty data was dropped."""
        self.issues.append(Issue("error", code, pointer, message, count))

    def repaired(self, code: str, pointer: str, message: str, count: int = 1) -> None:
        """Record a warning: the faulty data was repaired."""
        self.issues.append(Issue("warning", code, pointer, message, count))

    def note(self, code: str, pointer: str, message: str, count: int = 1) -> None:
        """Record an info: nothing required was lost."""
        self.issues.append(Issue("info", code, pointer, message, count))

    def suggest(self, wanted: str, known: Iterable[str]) -> str:
        """Return a spelling hint for `wanted`, or "" once there are many issues, since hints are slow."""
        return suggest(wanted, known) if len(self.issues) < _MAX_ISSUES_WITH_HINTS else ""

    def reject(self, code: str, pointer: str, message: str) -> NoReturn:
        """End the load with an `AssetError` of one issue."""
        raise AssetError(self.source, [Issue("error", code, pointer, message)]) from None

    def finish(self, *, strict: bool) -> ImportReport:
        """Return the report. With `strict`, raise `AssetError` if anything was dropped or repaired."""
        faults = [issue for issue in self.issues if issue.severity != "info"]
        if strict and faults:
            raise AssetError(self.source, faults)
        return ImportReport(tuple(self.issues))


def pointer_to(parent: str, key: str | int) -> str:
    """Return the JSON pointer (RFC 6901) to a member of `parent`."""
    return f"{parent}/{str(key).replace('~', '~0').replace('/', '~1')}"
