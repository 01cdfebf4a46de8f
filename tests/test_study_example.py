"""The study of examples/README.md, in a new repository and with one kill."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import zoo

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.slow
def test_a_killed_study_goes_on_to_its_figure_and_its_table():
    shutil.copytree(EXAMPLES / "study", ".", dirs_exist_ok=True)
    subprocess.run(["git", "init", "--quiet"], check=True)
    block = re.search(r"`study`\s+```sh\n(.*?)```", (EXAMPLES / "README.md").read_text(), re.S)
    sweep, plot = ([sys.executable, "-m", *shlex.split(line)] for line in block[1].splitlines())

    with subprocess.Popen(sweep, start_new_session=True) as first:
        while {row.state for row in zoo.list_runs()} != {"finished", "running"}:
            assert first.poll() is None
            time.sleep(0.02)
        os.killpg(first.pid, signal.SIGKILL)
    killed = [row.run for row in zoo.list_runs() if row.state != "finished"]
    subprocess.run(sweep, check=True)
    subprocess.run(plot, check=True)

    assert [row.state for row in zoo.list_runs(tags="paper")] == ["finished"] * 24
    assert all(zoo.reproduce(run).reproduced for run in killed)
    assert Path("curves.pdf").read_bytes().startswith(b"%PDF")
    own = [f"optimism.OptimisticDQN wind={{}} optimism={value}" for value in (1, 10)]
    names = (*own, "DQN wind={}", "A2C wind={}")
    methods = {name.format(wind) for name in names for wind in (0, 0.2)}
    table = Path("scores.tex").read_text()
    assert "\\begin{tabular}" in table and all(method in table for method in methods)
    assert {group.method: len(group.runs) for group in zoo.plot().groups} == dict.fromkeys(
        methods, 3
    )
