"""`zoo export`."""

from __future__ import annotations

import hashlib
import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import msgspec

from zoo.agent import atomic
from zoo.agent.folders import make_folder
from zoo.agent.foreign import rl_zoo_files
from zoo.agent.manifest import STATISTICS
from zoo.agent.run_folder import folder_name, numbered_runs
from zoo.errors import BadInput
from zoo.experiments.bundling import write_bundle
from zoo.jobs.handlers import converting
from zoo.jobs.handlers.converting import MODEL_ONNX, MODEL_ZIP, POLICY_HEADER, VECNORMALIZE
from zoo.jobs.launcher import Launcher, files_read_by
from zoo.jobs.placement import place
from zoo.registry.opening import open_agent
from zoo.runtime.numerics import choose_numerics
from zoo.spec.options.declaration import Ref, absolute, option, required
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import AgentOptions, GateOptions, RuntimeOptions
from zoo.spec.run_spec import RunSpec
from zoo.spec.workspace import Workspace

_SINGLE_FILES = {"onnx": MODEL_ONNX, "c": POLICY_HEADER}


@dataclass(frozen=True)
class ExportOptions(RuntimeOptions, AgentOptions):
    """What to write"""

    format: Literal["sb3", "rl-zoo", "onnx", "c", "bundle"] = required("the format to write")
    output: Ref = required(
        "a .zip, .onnx or .h file, or a folder; for rl-zoo, the log folder", "-o", metavar="PATH"
    )
    _: KW_ONLY
    more_runs: Sequence[str] = option(
        (), "for a bundle: further runs or folders of runs", metavar="RUN", words="positional"
    )
    inputs: Sequence[str] = option(
        (), "for a bundle: data files or folders that may be copied into it", metavar="PATH"
    )


class Exported(msgspec.Struct, frozen=True, kw_only=True):
    format: str
    files: list[Path]
    """The model first."""
    digest: str
    """Of the agent. For a bundle, the SHA-256 of the file."""
    notes: list[str]
    """What the consumer has to know."""
    not_inside: list[str] = []
    """For a bundle: what the runs read, and it lacks."""


@takes(ExportOptions)
def export(options: ExportOptions, workspace: Workspace) -> Exported:
    """Write an agent for stock SB3, for RL Zoo's `enjoy`, as ONNX or as C. No file is overwritten.

    The format `bundle` writes whole runs as one zip, from which a reviewer can train them again.

    Example:
        >>> zoo.export("ppo/CartPole-v1", "onnx", "policy.onnx").files
    """
    if options.format == "bundle":
        return _bundle(options, workspace)
    if options.more_runs or options.inputs:
        raise BadInput("Only --format bundle takes several runs or --inputs. Name one agent.")
    agent = open_agent(workspace, options.ref, options, options.which)
    manifest, spec = agent.manifest, agent.manifest.spec
    format, path = options.format, absolute(options.output)
    settings = rl_zoo_files.settings_files(spec) if format == "rl-zoo" else {}
    targets = _targets(format, path, spec, settings)
    if STATISTICS not in manifest.files:
        targets.pop(VECNORMALIZE, None)
    for target in filter(os.path.lexists, targets.values()):
        raise BadInput(f"{target} exists, and is left as it is. Remove it, or change -o.")
    with TemporaryDirectory(prefix="zoo-export-") as scratch:
        job = converting.ExportJob(
            agent=str(agent.folder),
            gate=options.only(GateOptions),
            kind="sb3" if format == "rl-zoo" else format,
            folder=scratch,
        )
        placement, inputs = place(options.runtime), [agent.folder, *files_read_by(spec, workspace)]
        launcher = Launcher(workspace, placement, choose_numerics(None), inputs, [Path(scratch)])
        launcher.run(converting.export, job)
        for name, target in reversed(targets.items()):  # the model comes last, once it is usable
            make_folder(target.parent, "-o")
            content = settings[name].encode() if name in settings else None
            atomic.write_bytes(target, content or Path(scratch, name).read_bytes())
    notes = _notes(format, path, spec)
    if format == "c" and manifest.samples_actions():
        notes.append(
            "It gives greedy actions, where `zoo eval` samples. Try --deterministic there."
        )
    return Exported(format=format, files=[*targets.values()], digest=manifest.digest, notes=notes)


def _bundle(options: ExportOptions, workspace: Workspace) -> Exported:
    if options.which != "final":
        raise BadInput("A bundle holds each run's final and best agent. Leave out the choice.")
    path, inputs = absolute(options.output), [absolute(each) for each in options.inputs]
    contents, notes = write_bundle(workspace, [options.ref, *options.more_runs], inputs, path)
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return Exported(
        format="bundle", files=[path], digest=digest, notes=notes, not_inside=contents.not_inside
    )


def _targets(format: str, path: Path, spec: RunSpec, settings: Iterable[str]) -> dict[str, Path]:
    if name := _SINGLE_FILES.get(format):
        return {name: path / name if path.is_dir() else path}
    if format == "sb3" and path.suffix == ".zip":
        return {MODEL_ZIP: path, VECNORMALIZE: path.with_name(f"{path.stem}_{VECNORMALIZE}")}
    if format == "sb3":
        return {name: path / name for name in (MODEL_ZIP, VECNORMALIZE)}
    number = max((n for n, _ in numbered_runs(path, spec.algo, spec.env)), default=0) + 1
    env = folder_name(spec.env)
    run = path / spec.algo / f"{env}_{number}"
    return {MODEL_ZIP: run / f"{env}.zip"} | {n: run / env / n for n in (VECNORMALIZE, *settings)}


def _notes(format: str, path: Path, spec: RunSpec) -> list[str]:
    if format == "rl-zoo":
        packages = rl_zoo_files.gym_packages(spec)
        words = ["--algo", spec.algo, "--env", spec.env, "-f", str(path)]
        words += ["--gym-packages", *packages] if packages else []
        notes = [f"Run it with: python -m rl_zoo3.enjoy {shlex.join(words)}"]
        needs_us = rl_zoo_files.needs_this_package(spec)
        return notes + ["One of its wrappers needs sb3-zoo installed there."] * needs_us
    inside = () if format in _SINGLE_FILES else spec.vec_env_wrappers
    wrappers = [f"{w.name}({w.kwargs or ''})" for w in (*spec.env_wrappers, *inside)]
    notes = [f"Wrap {spec.env} in, from the inside out: {', '.join(wrappers)}."] * bool(wrappers)
    if spec.env_kwargs:
        notes.append(f"It was trained with the env's arguments {spec.env_kwargs}.")
    if format == "sb3" and any(map(spec.hyperparams.get, ("replay_buffer_class", "noise_type"))):
        notes.append("To train on, pass its replay buffer class or action noise to `load` again.")
    return notes
