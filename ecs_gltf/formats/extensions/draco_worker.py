"""The Draco decoding subprocess. It imports nothing of this package, so that it starts quickly.

It reads a line of JSON and then the streams. For each stream it writes a line of JSON, which is either an
error message or the names of the arrays that follow.
"""

import io
import json
import os
import sys
from contextlib import suppress
from typing import IO, Any

# Both are multiples of the size that a primitive's accessors declare.
_OUTPUT_FACTOR = 4  # for the decoded arrays, which may be larger since exporters split vertices
_WORKING_MEMORY_FACTOR = 40  # for the decoder's own tables
_SPARE_BYTES = 1 << 26


def serve(request: IO[bytes], response: IO[bytes], *, in_subprocess: bool) -> None:
    """Decode the streams of one request, stopping at the first error. In a subprocess, limit memory too."""
    header = json.loads(request.readline())
    if in_subprocess:
        sys.path[:] = header["path"]
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    import DracoPy
    import numpy as np

    if in_subprocess:
        _limit_memory(
            _SPARE_BYTES + _WORKING_MEMORY_FACTOR * max(header["sizes"]) + 4 * max(header["lengths"])
        )
    for length, size in zip(header["lengths"], header["sizes"], strict=True):
        try:
            mesh = DracoPy.decode(request.read(length))
            arrays: dict[str, Any] = {
                str(attribute["unique_id"]): attribute["data"]
                for attribute in mesh.attributes
                if attribute["data"] is not None
            }
            arrays |= {"faces": np.asarray(mesh.faces, np.uint32)} if hasattr(mesh, "faces") else {}
            if sum(array.nbytes for array in arrays.values()) > _OUTPUT_FACTOR * size + 4096:
                raise ValueError("it holds far more than its accessors say")
        except Exception as error:
            response.write(json.dumps(str(error) or type(error).__name__).encode() + b"\n")
            return
        response.write(json.dumps(list(arrays)).encode() + b"\n")
        for array in arrays.values():
            saved = io.BytesIO()
            np.save(saved, array, allow_pickle=False)
            response.write(saved.getvalue())
        response.flush()


def _limit_memory(extra_bytes: int) -> None:
    """Cap the address space at its current size plus `extra_bytes`, where the system allows that."""
    with suppress(ImportError, OSError, ValueError), open("/proc/self/statm") as status:
        import resource

        limit = int(status.read().split()[0]) * resource.getpagesize() + extra_bytes
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


if __name__ == "__main__":
    serve(sys.stdin.buffer, sys.stdout.buffer, in_subprocess=True)
