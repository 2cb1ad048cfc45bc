"""Most run on a package of two small kernels, since the real ones take a minute."""

import os
import shutil
import subprocess
import sys

import numba
import numpy as np
import pytest

from ecs_gltf.kernels.compiling import cache
from ecs_gltf.kernels.physics.tracking import decompose_matrices

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="needs numba's compiler")

KERNELS = """
from ecs_gltf.kernels.jit import kernel, table_kernel
from ecs_gltf.kernels.toy.part import amount

@table_kernel
def early(x: float) -> float:
    return x + amount()

@kernel
def late(x: float) -> float:
    return x - amount()
"""
PART = "from ecs_gltf.kernels.jit import inline\n@inline\ndef amount():\n    return {}\n"
GAME = """
from numba.core import event
from ecs_gltf.kernels.compiling.loader import warm_up
from ecs_gltf.kernels.toy.two import early, late
print(early(1.0))
warm_up()
with event.install_recorder("numba:compile") as compiled:
    print(late(5), len(compiled.buffer))
"""
RIGHT = ["2.0", "4.0", "0"]


class Toy:
    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "cache"
        self.kernels = kernels = folder / "ecs_gltf/kernels"
        shutil.copytree(cache.SOURCE / "compiling", kernels / "compiling")
        for name in ("jit.py", "array_types.py", "__init__.py"):
            shutil.copy(cache.SOURCE / name, kernels)
        for name in ("arrays.py", "collector.py", "cores.py", "files.py"):
            shutil.copy(cache.SOURCE.parent / name, kernels.parent)
        (kernels / "toy").mkdir()
        files = {"../__init__": "", "toy/__init__": "", "toy/two": KERNELS, "toy/part": PART.format(1)}
        for name, text in files.items():
            (kernels / f"{name}.py").write_text(text)

    def start(self, program=GAME, **variables):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(self.cache), "NUMBA_BOUNDSCHECK": "0"} | variables
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-c", program], cwd=self.folder, env=environment, **pipes)

    def play(self, *program, **variables):
        return finish(self.start(*program, **variables))


def finish(process):
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return output.split(), errors.partition("happens ")[2].partition(",")[0].strip()


@pytest.fixture
def toy(tmp_path):
    return Toy(tmp_path)


def test_two_first_starts_share_a_cache_which_heals_and_follows_what_is_inlined(toy):
    assert [finish(process)[0] for process in [toy.start(), toy.start()]] == [RIGHT, RIGHT]
    assert toy.play() == (RIGHT, "")
    cut, flipped = toy.cache.rglob("*.kernel")
    cut.write_bytes(cut.read_bytes()[:1000])
    flipped.write_bytes(flipped.read_bytes()[:-200] + bytes(200))
    assert [toy.play(), toy.play()] == [(RIGHT, "once"), (RIGHT, "")]

    os.utime(cut.parent, (0, 0))
    (toy.kernels / "toy/part.py").write_text(PART.format(30))
    assert toy.play() == (["31.0", "-25.0", "0"], "once")
    assert not cut.exists()  # It was long unused.


def test_with_nowhere_to_keep_them_they_are_compiled_each_time_and_leave_nothing(toy, tmp_path):
    toy.cache.write_text("a file is in the way")
    (temporary := tmp_path / "temporary").mkdir()
    assert toy.play(TMPDIR=str(temporary)) == (RIGHT, "on every run")
    assert [*temporary.iterdir(), *tmp_path.rglob("*.kernel")] == []


def test_a_packaged_game_needs_no_source_and_no_cache(toy):
    ship = "from ecs_gltf.kernels.compiling.loader import ship; ship('ecs_gltf/kernels/shipped')"
    toy.play(ship, NUMBA_CPU_NAME="generic")
    shutil.rmtree(toy.cache)
    assert toy.play("import sys; sys.frozen = True" + GAME) == (RIGHT, "")
    assert not toy.cache.exists()


def test_an_array_of_another_kind_is_refused_and_not_compiled_for():
    with pytest.raises(TypeError, match="No matching definition"):
        decompose_matrices(np.zeros((1, 4, 4)), np.zeros((1, 3, 4), np.float32))


def test_an_edit_changes_the_key_only_of_the_folders_that_use_it(tmp_path, monkeypatch):
    shutil.copytree(cache.SOURCE, tmp_path / "kernels", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(cache.SOURCE.with_name("arrays.py"), tmp_path)
    monkeypatch.setattr(cache, "SOURCE", tmp_path / "kernels")
    version = cache._version.__wrapped__
    folders = ("animation", "codecs", "math", "physics", "render", "scene")

    def changed_by(edited):
        before = {name: version(name) for name in folders}
        with (cache.SOURCE / edited).open("a") as file:
            file.write("# an edit\n")
        return {name for name in folders if version(name) != before[name]}

    assert changed_by("physics/bodies.py") == {"physics"}
    assert changed_by("scene/hierarchy.py") == {"animation", "physics", "render", "scene"}
    assert changed_by("jit.py") == changed_by("../arrays.py") == set(folders)
    usual = version("scene")
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK)
    assert version("scene") != usual
