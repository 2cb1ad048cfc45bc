"""`ecs-gltf check`, which prints the errors and likely mistakes in models."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import ecs_gltf as eg
from ecs_gltf.errors import printable


def check_files(files: Sequence[Path], options: Mapping[str, Any], *, strict: bool, as_json: bool) -> int:
    """Print the issues of each file loaded with the `load` keywords `options`, and return the exit status.

    The status is 1 if any file has an error, or with `strict` a warning, and otherwise 0.
    """
    failing = ("error", "warning") if strict else ("error",)
    results = []
    for file in files:
        try:
            issues = eg.check(eg.load(file, **options)).issues
        except eg.AssetError as error:
            issues = error.issues
        passed = not any(issue.severity in failing for issue in issues)
        results.append({"file": str(file), "ok": passed, "issues": [*map(asdict, issues)]})
        if not as_json:
            _print(printable(str(file)), issues, passed)
    passed = all(result["ok"] for result in results)
    if as_json:
        print(json.dumps({"ok": passed, "files": results}, indent=2))
    return 0 if passed else 1


def _print(name: str, issues: Sequence[eg.Issue], passed: bool) -> None:
    for issue in issues:
        print(f"{name}: {issue.severity}: {issue} [{issue.code}]")
    counts = Counter(issue.severity for issue in issues if issue.severity != "info")
    found = "".join(f", {count} {severity}{'s' * (count != 1)}" for severity, count in sorted(counts.items()))
    print(f"{name}: {'ok' if passed else 'failed'}{found}")
