"""`zoo import`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import msgspec

from zoo.agent.foreign.runs import write_run
from zoo.agent.foreign.sources import FINAL, Hints, Source, find_sources, source_lacking_env
from zoo.agent.gate import check_agent
from zoo.agent.manifest import MANIFEST
from zoo.agent.run_folder import RunFolder, folder_name
from zoo.errors import BadInput, ZooError, did_you_mean
from zoo.registry.importing import convert, fetch, foreign_source
from zoo.registry.publishing import require_registry
from zoo.spec.algorithms import ALGORITHMS, LEGACY_HER, algorithm, is_algorithm_folder
from zoo.spec.env_ids import successor
from zoo.spec.hyperparams import ZOO_KEYS
from zoo.spec.options.declaration import Ref, absolute, option, required
from zoo.spec.options.keywords import takes
from zoo.spec.options.loading import LoadOptions, RuntimeOptions
from zoo.spec.plain import to_plain
from zoo.spec.workspace import Workspace
from zoo.storage.dvc import run_dvc


@dataclass(frozen=True)
class ImportOptions(RuntimeOptions, LoadOptions):
    """What to import"""

    source: Ref = required(
        "an RL Zoo run folder, a tree of them, an SB3 zip or hf://ORG/NAME[@REVISION]",
        metavar="SRC",
        words="positional",
    )
    output: Ref | None = option(
        None, "where runs go (default: runs/; with --dvc, registry/imported)", "-o", metavar="DIR"
    )
    _: KW_ONLY
    algo: str | None = option(None, "the algorithm of a zip; in a tree, import only its runs")
    env: str | None = option(
        None,
        "the env of a zip or of an agent without one; in a tree, import only its runs",
    )
    vecnormalize: Ref | None = option(None, "the statistics of an SB3 zip", metavar="FILE")
    hyperparams: Mapping[str, Any] | None = option(
        None, "config keys that a zip does not record, such as env_wrapper", "-params"
    )
    env_kwargs: Mapping[str, Any] | None = option(
        None, "env arguments, on top of those that the agent was trained with"
    )
    dvc: bool = option(False, "track the output folder with DVC")


class Failure(msgspec.Struct, frozen=True):
    source: str
    error: str


class Imported(msgspec.Struct, frozen=True):
    agents: list[Path]
    """One for each run: its final agent or, where it has none, its best or its last."""
    failures: list[Failure]


@takes(ImportOptions)
def import_agents(options: ImportOptions, workspace: Workspace) -> Imported:
    """Convert an RL Zoo run, a tree of them, an SB3 zip or a Hub repository into runs.

    One source raises its error. A tree continues past its failures, and lists them.

    Example:
        >>> zoo.import_agents("model.zip", env="CartPole-v1").agents
    """
    source, vecnormalize = options.source, options.vecnormalize
    hints = Hints(
        algo=options.algo,
        env=options.env,
        hyperparams=to_plain(options.hyperparams or {}),
        env_kwargs=to_plain(options.env_kwargs or {}, ("env_kwargs",)),
        gym_packages=tuple(options.gym_packages),
    )
    _check(hints)
    folder = _output_folder(workspace, options.output, options.dvc)
    path, label = fetch(source)
    one = source_lacking_env(RunFolder(path).agent if RunFolder(path).exists() else path, hints)
    if not one and (path / MANIFEST).is_file():  # ours already, as `zoo hub push` leaves it
        imported = Imported([write_run(folder, {FINAL: check_agent(path, options).folder})], [])
    elif one := one or foreign_source(path, label, vecnormalize):
        (outcome,) = convert(workspace, [one], folder, hints, options)
        if isinstance(outcome, ZooError):
            raise outcome
        imported = Imported([outcome], [])
    else:
        sources = _tree(path, label or str(source), hints, vecnormalize)
        outcomes = convert(workspace, sources, folder, hints, options)
        pairs = zip(sources, outcomes, strict=True)
        imported = Imported(
            [outcome for outcome in outcomes if isinstance(outcome, Path)],
            [Failure(each.label, str(o)) for each, o in pairs if isinstance(o, ZooError)],
        )
    if options.dvc and imported.agents:
        run_dvc(workspace.root, "add", "--no-relink", "--", str(folder))
    return imported


def _check(hints: Hints) -> None:
    if hints.algo not in (None, LEGACY_HER):
        algorithm(hints.algo)
    known = {*ZOO_KEYS, *(key for each in ALGORITHMS.values() for key in each.arguments)}
    for key in hints.hyperparams.keys() - known:
        raise BadInput(f"-params has no key {key!r}.{did_you_mean(key, known)}")


def _output_folder(workspace: Workspace, output: Ref | None, dvc: bool) -> Path:
    default = workspace.registry / "imported" if dvc else workspace.runs
    folder = absolute(output or default)
    if dvc:
        require_registry(workspace)
        if workspace.root.resolve() not in folder.resolve().parents:
            raise BadInput(f"DVC tracks only folders inside {workspace.root}. Change -o.")
    return folder


def _tree(path: Path, name: str, hints: Hints, vecnormalize: Ref | None) -> list[Source]:
    if not path.exists():
        raise BadInput(f"There is no file or folder {name}. Check the path.")
    sources = [source for source in find_sources(path) if _is_selected(source, hints)]
    if not sources:
        chosen = " of that --algo and --env" if hints.algo or hints.env else ""
        raise BadInput(
            f"{name} holds no RL Zoo run and no SB3 zip{chosen}. Name a run folder, a folder of "
            "them, a .zip file or hf://ORG/NAME."
        )
    if vecnormalize:
        raise BadInput(f"--vecnormalize goes with one agent, and {name} is a tree. Name the zip.")
    return sources


def _is_selected(source: Source, hints: Hints) -> bool:
    """In a tree, --algo and --env choose among the runs whose names say what they are."""
    filed_under = Path(source.path).parent.name
    if hints.algo and is_algorithm_folder(filed_under) and filed_under != hints.algo:
        return False
    if hints.env and source.named_env:
        return successor(folder_name(source.named_env)) == successor(folder_name(hints.env))
    return True
