"""Runs the manual's script with stand-ins for `zoo` and `scontrol`."""

import os
import re
import subprocess
from pathlib import Path

from tests.support.fake_docker import fake_command

PAGE = Path(__file__).parents[2] / "docs" / "sweeps.md"
# It sends the time limit's signal to the script, and saves when that stops it.
ZOO = """
trap 'echo saved >> calls; exit 143' TERM
sleep 1; kill -USR1 $PPID
for _ in $(seq 200); do sleep 0.1; done
"""


def test_the_last_task_of_an_array_saves_and_requeues_only_itself(tmp_path):
    (script,) = re.findall(r"```sh\n(#!/bin/bash\n#SBATCH.*?)```", PAGE.read_text(), re.DOTALL)
    fake_command(tmp_path, "zoo", ZOO)
    fake_command(tmp_path, "scontrol", 'echo "$@" >> calls')
    ids = {"SLURM_JOB_ID": "70", "SLURM_ARRAY_JOB_ID": "70", "SLURM_ARRAY_TASK_ID": "9"}
    subprocess.run(["bash", "-c", script], env=ids | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert Path("calls").read_text() == "saved\nrequeue 70_9\n"
