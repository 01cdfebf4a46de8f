"""The tutorial's files and commands, as they stand there, in an empty folder.

Its first block installs the package, which test_installed.py covers.
"""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.registry import CHECKOUT, git
from zoo.api.listing import list_agents, list_runs

pytestmark = pytest.mark.release


def follow(tutorial, monkeypatch):
    """Each command with what it printed."""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", tutorial, re.DOTALL)[1:]:
        if language != "sh":
            Path(block.splitlines()[0].removeprefix("# ")).write_text(block)
            continue
        for line in block.splitlines():
            command, _, remark = (part.strip() for part in line.partition(" # "))
            if command.startswith("export "):
                monkeypatch.setenv(*command.removeprefix("export ").split("="))
            elif remark == "press Ctrl-C":
                interrupt(command)
            elif not remark.startswith("serves until"):  # tests/tracking/test_ui.py covers it
                done = subprocess.run(command, shell=True, capture_output=True, text=True)
                assert done.returncode == (remark == "exits with 1"), (command, done.stderr)
                monkeypatch.chdir(command.partition("&& cd ")[2] or ".")
                yield command, done.stdout + done.stderr


def interrupt(command):
    def is_training():
        running = [row.run / "metrics.jsonl" for row in list_runs() if row.state == "running"]
        return any(path.exists() and path.stat().st_size for path in running)

    with subprocess.Popen(shlex.split(command)) as process:
        while process.poll() is None and not is_training():
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130


def test_the_tutorial_does_what_it_says(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@localhost")
    steps = list(follow((CHECKOUT / "docs" / "tutorial.md").read_text(), monkeypatch))
    print(*(f"$ {command}\n{output}" for command, output in steps), sep="\n")

    def printed(start):
        return [output for command, output in steps if command.startswith(start)]

    assert "interrupted" in printed("zoo list")[0]
    assert "Reproduced" in printed("zoo reproduce")[0]
    assert [run.state for run in list_runs()].count("finished") >= 5
    assert Path("runs/curves.png").is_file()

    [published] = list_agents()
    manifest = json.loads(Path("runs/ppo/Corridor-v0_1/agent/manifest.json").read_text())
    assert (published.version, published.digest) == (1, manifest["digest"])
    assert published.score.success_rate == 1
    assert published.score.mean_reward == pytest.approx(-7, abs=1)

    passed, failed = printed("zoo check")
    assert "1 of 1 passed" in passed and "corridor.py" in failed
    assert ".github/workflows/zoo-check.yml" in git("ls-files")
    assert git("status", "--porcelain") == ""
