"""From the ways that a user names an agent to its folder."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from zoo.agent.changes import Change, changes
from zoo.agent.foreign.sources import source_at
from zoo.agent.manifest import MANIFEST, POLICY, Manifest
from zoo.agent.provenance import Runtime
from zoo.agent.run_folder import RunFolder, folder_name, numbered_runs
from zoo.errors import BadInput, GateRefused
from zoo.spec.algorithms import (
    LEGACY_HER,
    check_algorithm_name,
    is_algorithm,
)
from zoo.spec.masking import MASK, masked_keys
from zoo.spec.options.declaration import Ref, absolute
from zoo.spec.options.loading import CodeOptions, Which
from zoo.spec.run_spec import RunSpec
from zoo.spec.workspace import Workspace

_PICKLED = (".pkl", ".pickle", ".pth", ".pt")


class NoSuchRun(BadInput):
    """There is no run at all of that algorithm on that env."""


@dataclass(frozen=True)
class FoundAgent:
    folder: Path
    run: RunFolder | None


@dataclass(frozen=True)
class OpenedAgent(FoundAgent):
    """Its files and spec have passed the gate. Versions are checked where it is loaded."""

    manifest: Manifest

    def unmasked_spec(self) -> RunSpec | None:
        """The run's own spec, if the manifest has masked some of its values."""
        masked = msgspec.to_builtins(self.manifest.spec)
        if self.run is None or not any(masked_keys(masked)):
            return None
        with suppress(BadInput):
            own = self.run.spec()
            if all(map(_is_masked, changes(masked, msgspec.to_builtins(own)))):
                return own
        return None


def _is_masked(change: Change) -> bool:
    return change.key.startswith("reporting.") or MASK in str(change.a)


def stored_code(run: RunFolder | None, runtime: Runtime, options: CodeOptions) -> str | None:
    """The folder of copies to run from, under --recorded-code."""
    if not options.recorded_code or not (runtime.files or runtime.user_code):
        return None
    if run is None or not runtime.files:
        why = "sb3-zoo 0.1.0 kept none" if run else "only its run folder has one, so name that"
        raise BadInput(f"--recorded-code needs a copy of the agent's code, and {why}.")
    return str(run.code)


def find_agent(workspace: Workspace, ref: Ref, which: Which = "final") -> FoundAgent:
    """`ref` is an agent folder, a run folder, or `algo/env` for the newest such run."""
    path = absolute(ref)
    if path.name in (MANIFEST, POLICY):
        path = path.parent
    if any(os.path.lexists(path / name) for name in (MANIFEST, POLICY)):
        if which != "final":
            raise BadInput(f"{ref} is one agent. To choose among a run's, name the run folder.")
        above = (RunFolder(folder) for folder in path.parents[:2])
        return FoundAgent(path, next((run for run in above if run.exists()), None))
    if path.suffix in _PICKLED and path.is_file():
        raise GateRefused(
            f"{ref} holds pickles, which can run any code, so it is not opened. "
            "Name an agent folder, a run folder or an SB3 zip."
        )
    runs_inside = list(path.glob("*/*/spec.json"))
    is_one_import = len(runs_inside) == 1 and not RunFolder(path).exists()
    run = find_run(workspace, runs_inside[0].parent if is_one_import else ref)
    return FoundAgent(_agent_of(run, which), run)


def find_run(workspace: Workspace, ref: Ref) -> RunFolder:
    run = RunFolder(absolute(ref))
    if run.exists():
        return run
    algo, _, env = os.fspath(ref).partition("/")
    if is_algorithm(algo) and env and not os.path.lexists(run.path):
        return select_run(workspace, algo, env)
    problem = "holds neither manifest.json nor spec.json" if run.path.is_dir() else "is no folder"
    raise BadInput(
        f"{ref} {problem}. Name an agent folder, a run folder or algo/env; `zoo list --runs` "
        "shows the runs."
    )


def select_run(
    workspace: Workspace, algo: str, env: str, folder: Ref | None = None, exp_id: int = 0
) -> RunFolder:
    """RL Zoo's way: number 0 is the newest run, and -1 is `<folder>/<algo>` itself.

    In a `folder` that is given, RL Zoo's own runs count too.
    """
    if not (folder and algo == LEGACY_HER):  # RL Zoo once filed agents there
        check_algorithm_name(algo)
    root = absolute(folder) if folder else workspace.runs
    if exp_id < 0:
        model = root / algo / f"{folder_name(env)}.zip"
        return RunFolder(model if model.is_file() else root / algo)
    runs = [
        (number, run)
        for number, run in numbered_runs(root, algo, env)
        if run.exists() or (folder and source_at(run.path))
    ]
    chosen = [run for number, run in runs if exp_id in (0, number)]
    if not runs:
        raise NoSuchRun(
            f"{root} has no run of {algo} on {env}. "
            f"Train one with `zoo train --algo {algo} --env {env}`, or pass -f DIR."
        )
    if not chosen:
        numbers = ", ".join(str(number) for number, _ in runs)
        raise BadInput(f"{algo} on {env} has no run {exp_id}. --exp-id can be {numbers}.")
    return chosen[-1]


def _agent_of(run: RunFolder, which: Which) -> Path:
    steps = run.checkpoint_steps()
    if which == "final":
        folder = run.agent
        missing = (
            f"has no final agent. Finish it with `zoo resume {run.path}`, "
            "or pass --load-best or --load-last-checkpoint"
        )
    elif which == "best":
        folder, missing = run.best, "has no best agent: it ended before its first evaluation"
    elif not steps:
        raise BadInput(f"{run.path} has no checkpoints. Train with --save-freq to keep some.")
    else:
        folder = run.checkpoints / str(steps[-1] if which == "last" else which)
        missing = f"has no checkpoint {which}. It has {', '.join(map(str, steps))}"
    if not folder.is_dir():
        raise BadInput(f"{run.path} {missing}.")
    return folder
