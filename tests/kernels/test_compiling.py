import os
import shutil
import subprocess
import sys

import numba
import numpy as np
import pytest

from ecs_gltf.kernels import jit
from ecs_gltf.kernels.physics.tracking import decompose_matrices

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="needs numba's compiler")

KERNELS = """
from ecs_gltf.kernels.jit import kernel
from ecs_gltf.kernels.part import amount

@kernel
def early(x: float) -> float:
    return x + amount()

@kernel
def late(x: float) -> float:
    return x - amount()
"""
PART = "from ecs_gltf.kernels.jit import inline\n@inline\ndef amount():\n    return {}\n"
GAME = """
from numba.core import event
from ecs_gltf.kernels.two import early, late
print(early(1.0))
with event.install_recorder("numba:compile") as compiled:
    print(late(5), len(compiled.buffer))
"""


def test_all_compile_at_the_first_call_ever_and_again_when_what_they_inline_changes(tmp_path):
    """On a package of two small kernels, since the real ones take a minute."""
    folder = tmp_path / "ecs_gltf/kernels"
    folder.mkdir(parents=True)
    for name in ("jit.py", "array_types.py", "__init__.py"):
        shutil.copy(jit._FOLDER / name, folder)
    for name in ("arrays.py", "collector.py"):
        shutil.copy(jit._FOLDER.parent / name, folder.parent)
    (folder.parent / "__init__.py").touch()
    (folder / "two.py").write_text(KERNELS)

    def play(amount, bounds="0"):
        (folder / "part.py").write_text(PART.format(amount))
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_BOUNDSCHECK": bounds}
        command = [sys.executable, "-c", GAME]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        )
        return done.stdout.split(), "is compiling" in done.stderr

    assert play(1) == (["2.0", "4.0", "0"], True)
    assert play(1) == (["2.0", "4.0", "0"], False)
    assert play(30) == (["31.0", "-25.0", "0"], True)
    assert play(30, bounds="1") == (["31.0", "-25.0", "0"], True)
    assert len(list(tmp_path.rglob("*.nbi"))) == 3  # the two and the seal: older versions are gone


def test_an_array_of_another_kind_is_refused_and_not_compiled_for():
    with pytest.raises(TypeError, match="No matching definition"):
        decompose_matrices(np.zeros((1, 4, 4)), np.zeros((1, 3, 4), np.float32))


def test_an_edit_changes_the_key_only_of_the_folders_that_use_it(tmp_path, monkeypatch):
    shutil.copytree(jit._FOLDER, tmp_path / "kernels", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(jit._FOLDER.with_name("arrays.py"), tmp_path)
    monkeypatch.setattr(jit, "_FOLDER", tmp_path / "kernels")
    monkeypatch.setattr(jit, "_hash_of", jit._hash_of.__wrapped__)
    folders = ("animation", "codecs", "math", "physics", "render", "scene")

    def changed_by(edited):
        before = {name: jit._version(f"ecs_gltf.kernels.{name}.any") for name in folders}
        with (jit._FOLDER / edited).open("a") as file:
            file.write("# an edit\n")
        return {name for name in folders if jit._version(f"ecs_gltf.kernels.{name}.any") != before[name]}

    assert changed_by("physics/bodies.py") == {"physics"}
    assert changed_by("scene/hierarchy.py") == {"animation", "physics", "render", "scene"}
    assert changed_by("jit.py") == changed_by("../arrays.py") == set(folders)
