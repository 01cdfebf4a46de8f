"""`zoo list`: the catalogue, and the registry and the runs of a workspace."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import msgspec

from zoo.agent.labels import read_labels
from zoo.agent.run_folder import RUN_NUMBER, RunFolder, find_runs
from zoo.errors import BadInput
from zoo.registry.entry import LATEST, RecordedScore
from zoo.registry.index import Index
from zoo.registry.loadable import LoadCheck
from zoo.registry.pulling import local_copy
from zoo.spec.algorithms import ALGORITHMS, algorithm
from zoo.spec.config import catalogue_entries
from zoo.spec.env_ids import successor, why_gone
from zoo.spec.options.declaration import Options, Ref, absolute, option
from zoo.spec.options.keywords import takes
from zoo.spec.options.training import LabelFilters
from zoo.spec.workspace import Workspace


@dataclass(frozen=True)
class ListOptions(Options):
    """What to list"""

    algo: str | None = option(None, "only this algorithm")
    env: str | None = option(None, "only envs with this text in their id")


@dataclass(frozen=True)
class _FolderOptions(Options):
    """What to list"""

    folder: Ref | None = option(None, "where the runs are (default: runs/)", "-f", metavar="DIR")


@dataclass(frozen=True)
class ListRunsOptions(LabelFilters, ListOptions, _FolderOptions):
    """What to list"""


class CatalogueRow(msgspec.Struct, frozen=True):
    algo: str
    env: str
    """An env id, or `atari` or `default`, which serve the envs that have no entry."""
    runs_as: str | None
    """None for an env that no longer exists."""
    tuned: bool
    n_timesteps: int


class RunRow(msgspec.Struct, frozen=True):
    run: Path
    state: str
    """running, finished, interrupted, failed, died (its process is gone) or unreadable."""
    reason: str | None = None
    algo: str = ""
    env: str = ""
    seed: int | None = None
    step: int | None = None
    n_timesteps: int | None = None
    name: str = ""
    tags: tuple[str, ...] = ()
    note: str = ""
    variant: dict[str, str] = {}


class AgentRow(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    version: int
    aliases: list[str]
    digest: str
    score: RecordedScore
    pulled: bool
    loadable: bool | None
    """By steps 1 to 4 of the gate. None until the agent is pulled."""
    problem: str | None


@takes(ListOptions)
def list_agents(options: ListOptions, workspace: Workspace) -> list[AgentRow]:
    """Every version in the workspace's registry.

    Example:
        >>> [(row.name, row.score.mean_reward) for row in zoo.list_agents("ppo")]
    """
    algo, env, index, rows = options.algo, options.env, Index(workspace), []
    check = LoadCheck(workspace)
    for name in index.names():
        its_algo, _, its_env = name.partition("/")
        if algo not in (None, its_algo) or not _matches(its_env, env):
            continue
        entry = index.read(name)
        for version in entry.versions:
            folder = local_copy(workspace, entry, version)
            problem = check.why_refused(folder, version) if folder else None
            rows.append(
                AgentRow(
                    name=name,
                    version=version.number,
                    aliases=entry.aliases_of(version) + [LATEST] * entry.is_latest(version),
                    digest=version.digest,
                    score=version.score,
                    pulled=folder is not None,
                    loadable=None if folder is None else problem is None,
                    problem=problem,
                )
            )
    check.save()
    return rows


@takes(ListOptions)
def list_catalogue(options: ListOptions, workspace: Workspace) -> list[CatalogueRow]:
    """The catalogue's entries of hyperparameters.

    Example:
        >>> [row.algo for row in zoo.list_catalogue(env="Pendulum") if row.tuned]
    """
    algo, env = options.algo, options.env
    if algo:
        algorithm(algo)
    return [
        CatalogueRow(
            name,
            entry.key,
            None if why_gone(entry.key) else successor(entry.key),
            entry.tuned,
            int(entry.values["n_timesteps"]),
        )
        for name in ([algo] if algo else ALGORITHMS)
        for entry in catalogue_entries(name)
        if _matches(entry.key, env)
    ]


@takes(ListRunsOptions)
def list_runs(options: ListRunsOptions, workspace: Workspace) -> list[RunRow]:
    """The runs at or below a folder.

    Example:
        >>> [row.run for row in zoo.list_runs() if row.state == "interrupted"]
    """
    folder, algo, env = options.folder, options.algo, options.env
    if folder and not Path(folder).expanduser().is_dir():
        raise BadInput(f"There is no folder {folder}. Check -f.")
    rows = [
        msgspec.structs.replace(_row(run), **msgspec.structs.asdict(labels))
        for run in find_runs(absolute(folder or workspace.runs))
        if (labels := read_labels(run)).match(options.name, options.tags, options.note)
    ]
    return [row for row in rows if algo in (None, row.algo) and _matches(row.env, env)]


def _matches(env: str, text: str | None) -> bool:
    return text is None or successor(text).lower() in successor(env).lower()


def _row(run: RunFolder) -> RunRow:
    try:
        spec, status = run.spec(), run.status()
        state, reason = (
            ("died", "its process is gone")
            if status.state == "running" and run.has_died()
            else (status.state, status.reason)
        )
    except BadInput as error:
        env = RUN_NUMBER.sub("", run.path.name)
        reason = str(error).replace(f"{run.path}/", "")
        return RunRow(run.path, "unreadable", reason, run.path.parent.name, env)
    return RunRow(
        run.path, state, reason, spec.algo, spec.env, spec.seed, status.step, spec.n_timesteps
    )
