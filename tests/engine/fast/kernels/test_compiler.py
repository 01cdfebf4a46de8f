import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import zoo
from zoo.engine.fast.kernels import compiler, steps


def run_polyak():
    """Whether a kernel that this process has not seen before came from the cache."""
    polyak, target = compiler.kernel(steps.polyak.py_func), np.zeros(3, np.float32)
    polyak(target, np.ones(3, np.float32), 0.25)
    assert target.tolist() == [0.25] * 3
    return bool(polyak.stats.cache_hits)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_damaged_entry_is_compiled_and_stored_again(cache):
    assert [run_polyak(), run_polyak()] == [False, True]
    (entry,) = cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:-100])
    assert [run_polyak(), run_polyak()] == [False, True]


def test_kernels_run_where_nothing_can_be_stored(cache):
    cache.write_text("not a folder")
    assert [run_polyak(), run_polyak()] == [False, False]


def test_the_cache_follows_the_text_of_all_kernels_and_not_their_place(cache, tmp_path):
    run_polyak()
    shutil.copytree(Path(zoo.__file__).parent, tmp_path / "zoo", copy_function=shutil.copy)
    script = (
        "import numpy as np; from zoo.engine.fast.kernels.steps import polyak;"
        "polyak(*np.ones((2, 3), 'f'), 0.5); print(len(polyak.stats.cache_hits))"
    )

    def hits():
        env = os.environ | {"PYTHONPATH": str(tmp_path)}
        return int(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=env))

    assert hits() == 1
    with (tmp_path / "zoo/engine/fast/kernels/lanes.py").open("a") as callee:
        callee.write("# edited\n")
    assert hits() == 0
