"""The `agents:` section of params.yaml: what `dvc repro` builds."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import Any

import msgspec

from zoo.errors import BadInput, did_you_mean
from zoo.experiments.requests import train_request
from zoo.jobs.handlers import batch
from zoo.jobs.launcher import Launcher
from zoo.jobs.placement import place
from zoo.runtime.numerics import choose_numerics
from zoo.spec.algorithms import is_own
from zoo.spec.env_ids import successor
from zoo.spec.evaluation import deciding_evaluation
from zoo.spec.families import family_of_id
from zoo.spec.masking import mask
from zoo.spec.names import KNOWN_NAMES
from zoo.spec.options.declaration import declared, option, required
from zoo.spec.options.loading import EPISODES
from zoo.spec.options.training import RunOptions
from zoo.spec.resolve import MAX_SEED, resolve
from zoo.spec.run_spec import Reporting, RunSpec
from zoo.spec.workspace import Workspace
from zoo.spec.yaml_files import read_yaml

# dvc.yaml puts these into commands and paths.
_KEY = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")
_ENV = re.compile(r"([\w-]+/)?\w[\w.-]*", re.ASCII)
_NOT_IN_IDENTITY = ("format", "reporting", "config", "env_asked", "device")
_PATHS = ("conf_file", "trained_agent", "pretrain")


@dataclass(frozen=True, kw_only=True)
class Build(RunOptions):
    algo: str = required("the algorithm")
    env: str = required("the env's id")
    seed: int = option(0, "the seed", between=(0, MAX_SEED))
    episodes: int | None = option(None, "episodes to score the agent on", between=EPISODES)

    def identity(self, workspace: Workspace) -> dict[str, Any]:
        """The resolved spec, without the fields that cannot change the agent."""
        request = train_request(workspace, self.algo, self.env, self.seed, self)
        if is_own(self.algo):  # its class may be importable only in the image
            launcher = Launcher(workspace, place(None), choose_numerics(None))
            spec = launcher.run(batch.resolve_spec, request)
        else:
            spec = resolve(request, family_of_id(self.env))[0]
        # Leaving out defaults keeps agents up to date when RunSpec gains a field.
        defaults = {
            field.name: field.default_factory()
            if callable(field.default_factory)
            else field.default
            for field in msgspec.structs.fields(spec)
        }
        fields = msgspec.structs.asdict(spec).items()
        kept = {k: v for k, v in fields if k not in _NOT_IN_IDENTITY and v != defaults[k]}
        kept |= {"parent": spec.parent.digest} if spec.parent else {}
        kept |= (
            {"inputs": sorted(os.path.relpath(p, workspace.root) for p in self.inputs)}
            if self.inputs
            else {}
        )
        kept |= _evaluation_settings(spec)
        return mask(msgspec.to_builtins(kept))


def _evaluation_settings(spec: RunSpec) -> dict[str, Any]:
    """A callback of the user's may be a stop rule, which only building the run shows.

    If it is none, the stage that runs again finds its run finished.
    """
    if any(callback.name not in KNOWN_NAMES for callback in spec.callbacks):
        spec = msgspec.structs.replace(spec, stops_on_evaluation=True)
    usual = Reporting()
    return {k: v for k, v in deciding_evaluation(spec).items() if v != getattr(usual, k)}


def read_builds(workspace: Workspace, *, resolved: bool = True) -> dict[str, Build]:
    path = workspace.root / "params.yaml"
    params = read_yaml(path)
    entries = params.get("agents") if isinstance(params, dict) else None
    if not isinstance(entries, dict):
        raise BadInput(f"{path} needs `agents:`, with a name and its values for each agent.")
    builds: dict[str, Build] = {}
    taken: dict[tuple[str, str], str] = {}
    for key, values in entries.items():
        try:
            build = builds[key] = _build(workspace, key, values)
            if resolved and not is_own(build.algo):  # that takes a job, which the first stage runs
                build.identity(workspace)
        except BadInput as error:
            raise BadInput(f"agents.{key} in {path}: {str(error).rstrip('.')}.") from None
        if (other := taken.setdefault((build.algo, successor(build.env)), key)) != key:
            raise BadInput(
                f"agents.{other} and agents.{key} in {path} both build {build.algo}/{build.env}. "
                "Keep one, and compare others with `dvc exp run -S`."
            )
    return builds


def read_build(workspace: Workspace, key: str) -> Build:
    # Resolving would import Python configs before the run observes what they read.
    builds = read_builds(workspace, resolved=False)
    if key not in builds:
        raise BadInput(f"params.yaml has no agents.{key}.{did_you_mean(key, builds)}")
    return builds[key]


def _build(workspace: Workspace, key: Any, values: Any) -> Build:
    if not isinstance(key, str) or not _KEY.fullmatch(key):
        raise BadInput("A name takes letters, digits, - and _, as in ppo-CartPole-v1")
    if not isinstance(values, dict):
        raise BadInput("It takes a mapping, such as {algo: ppo, env: CartPole-v1}")
    for name in values.keys() - declared(Build):
        hint = did_you_mean(str(name), declared(Build))
        raise BadInput(
            f"There is no key {name}.{hint or ' Hyperparameters go under `hyperparams:`.'}"
        )
    paths = {key: workspace.root / str(values[key]) for key in _PATHS if values.get(key)}
    given: dict[str, Any] = {"algo": None, "env": None} | values
    if isinstance(inputs := given.get("inputs"), str | list):
        given["inputs"] = [
            workspace.root / str(each) for each in ([inputs] if isinstance(inputs, str) else inputs)
        ]
    given |= {key: path for key, path in paths.items() if path.exists()}
    build = Build(**given)
    if not _ENV.fullmatch(build.env):
        raise BadInput(f"{build.env!r} is no plain env id. Name its module under gym_packages")
    return build
