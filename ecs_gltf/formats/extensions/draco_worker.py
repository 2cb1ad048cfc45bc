"""Decodes Draco streams, as a program. It imports nothing of this package, so that it starts quickly.

It reads a line of JSON and then the streams. For each it writes a line of JSON, which is a message or
else the names of the arrays that follow.
"""

import io
import json
import os
import sys
from contextlib import suppress
from typing import IO, Any

# The arrays may be larger than their accessors say, as exporters split vertices; the decoder's tables are.
_SLACK = 4
_WORK = 40
_SPARE_BYTES = 1 << 26


def serve(request: IO[bytes], answer: IO[bytes], *, apart: bool) -> None:
    header = json.loads(request.readline())
    if apart:
        sys.path[:] = header["path"]
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    import DracoPy
    import numpy as np

    if apart:
        _limit_memory(_SPARE_BYTES + _WORK * max(header["sizes"]) + 4 * max(header["lengths"]))
    for length, size in zip(header["lengths"], header["sizes"], strict=True):
        try:
            mesh = DracoPy.decode(request.read(length))
            arrays: dict[str, Any] = {
                str(one["unique_id"]): one["data"] for one in mesh.attributes if one["data"] is not None
            }
            arrays |= {"faces": np.asarray(mesh.faces, np.uint32)} if hasattr(mesh, "faces") else {}
            if sum(array.nbytes for array in arrays.values()) > _SLACK * size + 4096:
                raise ValueError("it holds far more than its accessors say")
        except Exception as error:
            answer.write(json.dumps(str(error) or type(error).__name__).encode() + b"\n")
            return
        answer.write(json.dumps(list(arrays)).encode() + b"\n")
        for array in arrays.values():
            np.save(saved := io.BytesIO(), array, allow_pickle=False)
            answer.write(saved.getvalue())
        answer.flush()


def _limit_memory(more: int) -> None:
    """Where the system can."""
    with suppress(ImportError, OSError, ValueError), open("/proc/self/statm") as status:
        import resource

        most = int(status.read().split()[0]) * resource.getpagesize() + more
        resource.setrlimit(resource.RLIMIT_AS, (most, most))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


if __name__ == "__main__":
    serve(sys.stdin.buffer, sys.stdout.buffer, apart=True)
