"""Turns a finished run into an unfinished one with a larger budget."""

from __future__ import annotations

import shlex
import shutil
from pathlib import Path
from typing import Any

from zoo.agent import atomic
from zoo.agent.manifest import read_manifest
from zoo.agent.run_folder import RunFolder
from zoo.errors import BadInput
from zoo.spec.run_spec import RunSpec


def check_new_budget(run: RunFolder, n_timesteps: int) -> None:
    spec, status, path = run.spec(), run.status(), shlex.quote(str(run.path))
    if n_timesteps < spec.n_timesteps:
        raise BadInput(
            f"-n counts the steps in all, and {path} has a budget of {spec.n_timesteps:,}. "
            "Give more than that."
        )
    if status.state != "finished":
        raise BadInput(f"Only a finished run can be trained on. First run `zoo resume {path}`.")


def last_state(run: RunFolder, n_timesteps: int) -> Any:
    """The state that the run finished with, and its replay buffer."""
    from zoo.engine.resume.snapshots import read_tree

    if run.last_state.is_dir():
        state = read_tree(run.last_state)
        if not state["needs_buffer"]:
            return state
        if run.replay_buffer.is_dir():
            state["model"]["replay_buffer"] = read_tree(run.replay_buffer)
            return state
    spec, path = run.spec(), shlex.quote(str(run.path))
    raise BadInput(
        f"{path} has not kept its last state, or its replay buffer. Runs of sb3-zoo 0.1.0 and "
        "runs that stopped early keep no state, and off-policy runs keep it only under "
        f"--save-replay-buffer. Fine-tune its agent with `zoo train -i {path} -n "
        f"{n_timesteps - spec.n_timesteps}`, or train from the start with -n {n_timesteps}."
    )


def raise_budget(run: RunFolder, spec: RunSpec) -> None:
    """Call it once `resume/` holds the last state. After a kill in here, the run still resumes."""
    step = read_manifest(run.agent).timesteps
    run.requests.unlink(missing_ok=True)
    run.update_status(state="running", reason=None)
    run.shorter.mkdir(exist_ok=True)
    _move(run.agent, run.shorter / str(step))
    if run.replay_buffer.is_dir():
        _move(run.replay_buffer, run.replay_buffer_at(step))
    shutil.rmtree(run.last_state)
    atomic.write_json(run.path / "spec.json", spec)


def _move(folder: Path, target: Path) -> None:
    if target.exists():  # of the same step, and so with the same content
        shutil.rmtree(folder)
    else:
        folder.rename(target)
